"""pgvac recomputes these values and compares them with stored ones. A change would orphan servers or duplicate runs."""

from pgvac.api.jobs.jobs import NewJob
from pgvac.domain.runs.runs import id_from_server
from pgvac.domain.runs.unsampled_runs import log_key
from pgvac.integrations.secrets import Vault
from tests.support.logs import read

ENTRY = b"""2026-01-05 10:00:00 UTC [7] LOG:  automatic vacuum of table "app.public.t": index scans: 0
\ttuples: 5 removed, 9 remain, 0 are dead but not yet removable, oldest xmin: 740
\tsystem usage: CPU: user: 0.00 s, system: 0.00 s, elapsed: 0.25 s
"""


def test_run_ids_are_those_that_were_released():
    [logged], _ = read(ENTRY)
    assert (log_key("s", logged), id_from_server("s", 7)) == ("0695b8ba0aa4756883de849b", "ffb3f431795761093761046e")


def test_the_digest_behind_an_idempotency_key_is_that_which_was_released():
    request = NewJob(kind="vacuum", tables=["5-6"], options={"parallel": 2}, priority=0)
    assert request.digest() == "1ae040dbf7f69411e3326bf99d5247e5329a968f2d4d6813ca8305dce4c13ee8"


def test_a_configured_server_keeps_its_released_id(new_console):
    console = new_console("host=/nowhere port=5 user=u dbname=d password=any")
    assert [server["id"] for server in console.http.get("/servers").json()["items"]] == ["422c7360049b4847"]


def test_a_secret_that_a_release_sealed_still_opens():
    sealed = "gAAAAABrNmMLDn4UAK04DG9Pns4SbifoXAhsckCgkYNMBYBlAtzkAYkrtXC6yzQnHQeIdlyCVjju8Hwnb3S2ME8QbktBGxUdFA=="
    assert Vault(["A" * 43 + "="]).open(sealed) == "secret"
