import base64

import pytest

from pgvac.domain.problems import Invalid
from pgvac.integrations.secrets import Vault


def test_a_key_is_the_same_in_either_alphabet_of_base64():
    key = b"\xfb\xff" * 16
    as_from_openssl, url_safe = base64.b64encode(key).decode(), base64.urlsafe_b64encode(key).decode()
    assert {"+", "/"} < set(as_from_openssl)
    assert Vault([url_safe]).open(Vault([as_from_openssl + "\n"]).seal("secret")) == "secret"


@pytest.mark.parametrize("key", ["", "hunter2", "ключ", base64.b64encode(bytes(16)).decode()])
def test_anything_but_32_bytes_is_refused(key):
    with pytest.raises(Invalid, match="secret key is not valid"):
        Vault([key])
