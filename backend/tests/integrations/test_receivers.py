from datetime import UTC, datetime

import httpx2
import pytest

from pgvac.integrations.receivers import retry_after_s


@pytest.mark.parametrize(
    ("headers", "wait_s"),
    [
        ({}, 0),
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": "Fri, 01 Jan 2027 00:01:00 GMT"}, 60),
        ({"Retry-After": "Fri, 01 Jan 2027 05:01:00 GMT", "Date": "Fri, 01 Jan 2027 05:00:30 GMT"}, 30),
        ({"Retry-After": "Thu, 31 Dec 2026 00:00:00 GMT"}, 0),
        ({"Retry-After": "-5"}, 0),
        ({"Retry-After": "nan"}, 0),
    ],
)
def test_retry_after_is_read_in_both_its_forms(headers, wait_s):
    assert retry_after_s(httpx2.Headers(headers), datetime(2027, 1, 1, tzinfo=UTC)) == wait_s
