"""Encrypts connection strings, alert receivers and query text at rest. The key is kept apart from the store."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from pgvac.domain.problems import Invalid, Unavailable

# Fernet takes only the URL-safe alphabet of base64, and openssl writes the other.
_URL_SAFE = str.maketrans("+/", "-_")


class Vault:
    def __init__(self, keys: Sequence[str]) -> None:
        """The first key encrypts; any of them decrypts."""
        try:
            self._fernet = MultiFernet([Fernet(key.strip().translate(_URL_SAFE)) for key in keys])
        except ValueError:
            raise Invalid(
                "The secret key is not valid.", "It is 32 random bytes in base64: openssl rand -base64 32."
            ) from None

    def seal(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def same_plaintext(self, sealed: str | None, other: str | None) -> bool:
        """Compares two sealed texts by opening them, because sealing one text twice gives different results."""
        try:
            return (sealed and self.open(sealed)) == (other and self.open(other))
        except Unavailable:
            return False

    def open(self, sealed: str) -> str:
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            raise Unavailable(
                "The stored secret was encrypted with a different key.",
                "Restore secret.key or PGVAC_SECRET_KEY, or enter the connection string or receiver again.",
            ) from None


def key_from_file(path: Path) -> str:
    """Creates the file on first use, atomically, and readable only by its owner."""
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(Fernet.generate_key())
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text()
