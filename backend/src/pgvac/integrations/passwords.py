"""Hashes passwords off the event loop, and only two at a time, because each hash takes 64 MB."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

_HASHER = PasswordHasher()
_POOL = ThreadPoolExecutor(2, "passwords")


async def hash_password(password: str) -> str:
    return await asyncio.wrap_future(_POOL.submit(_HASHER.hash, password))


async def verify_password(password: str, stored_hash: str | None) -> bool:
    """It takes just as long for an unknown user, so that timing does not reveal who exists."""
    if stored_hash is None:
        await hash_password(password)
        return False
    try:
        return await asyncio.wrap_future(_POOL.submit(_HASHER.verify, stored_hash, password))
    except VerificationError:
        return False
