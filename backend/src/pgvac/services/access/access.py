"""Signing in, and the secrets that stand for a user afterwards."""

import hashlib
import secrets
from datetime import datetime, timedelta

from pgvac.domain.access.access import Caller, ProviderIdentity, Role, Token, User, covers
from pgvac.domain.problems import Forbidden, Unauthenticated
from pgvac.integrations.passwords import hash_password, verify_password
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.access import credentials, password_tries, users
from pgvac.store.db.engine import Store

_SESSION_LIFETIME = timedelta(days=14)
# Of a session and of tokens alike: pgvac hears of a change of groups only at a sign-in, and of a departure never.
_SINGLE_SIGN_ON_LIFETIME = timedelta(hours=12)
_SETUP_LINK_LIFETIME = timedelta(hours=24)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def announce_change(console: Console) -> None:
    """Has every open event stream check its caller again."""
    console.hub.announce("access", "")


async def needs_setup(console: Console) -> bool:
    """Whether only a set-up link can make the first admin."""
    if console.provider and console.provider.groups.admin:
        return False
    return not await console.store.read(users.any_exist)


async def new_setup_secret(store: Store) -> str:
    """Any earlier link stops working."""
    secret = secrets.token_urlsafe(32)
    await store.write(credentials.replace_setup_link, digest(secret), now() + _SETUP_LINK_LIFETIME)
    return secret


async def redeem_setup_link(store: Store, secret: str, name: str, password: str) -> User:
    # Anyone may call this, and hashing a password is costly.
    await store.read(credentials.require_setup_link, digest(secret), now())
    admin = User(new_id(), name, "admin", now())
    return await store.write(credentials.redeem_setup_link, digest(secret), admin, await hash_password(password))


async def check_password(store: Store, name: str, password: str, address: str) -> User:
    await store.write(password_tries.add, new_id(), digest(name), address, now())
    user, password_hash = await store.read(users.with_password, name)
    if not await verify_password(password, password_hash) or user is None:
        raise Unauthenticated("The name or password is wrong.", "An admin can set a new password for you.")
    await store.write(password_tries.forgive, digest(name), address)
    return user


async def admit(console: Console, identity: ProviderIdentity) -> User:
    user, was = await console.store.write(users.admit, identity, new_id(), now(), now() + _SINGLE_SIGN_ON_LIFETIME)
    if (user and user.role) != was:
        announce_change(console)
        shut_out = f"End the sessions and pause the tokens of user {identity.name}, who is in no group with a role"
        said = f"Give user {identity.name} role {user.role}" if user else shut_out
        await audit.note(console, None, "(single sign-on)", said)
    if user is None:
        raise Forbidden(
            f"{identity.name} is in no group that has a role in pgvac.",
            "Ask to be added to one. If you are, the provider may not be sending its groups claim.",
        )
    return user


async def end_session(console: Console, secret: str | None) -> None:
    if secret:
        await console.store.write(credentials.remove_session, digest(secret))
    announce_change(console)


async def start_session(store: Store, user: User) -> tuple[str, timedelta]:
    secret = secrets.token_urlsafe(32)
    lifetime = _SINGLE_SIGN_ON_LIFETIME if user.single_sign_on else _SESSION_LIFETIME
    await store.write(credentials.add_session, digest(secret), user.id, now() + lifetime)
    return secret, lifetime


async def add_user(store: Store, name: str, role: Role, password: str | None) -> User:
    user = User(new_id(), name, role, now())
    await store.write(users.add, user, password and await hash_password(password))
    return user


async def edit_user(store: Store, user_id: str, role: Role | None, password: str | None) -> User:
    return await store.write(users.edit, user_id, role, password and await hash_password(password))


def require_user(caller: Caller) -> str:
    """So that a leaked token cannot make more of itself."""
    if caller.user_id is None:
        raise Forbidden("A token cannot do this.", "Sign in with your name and password.")
    return caller.user_id


def expiry_in(days: int | None) -> datetime | None:
    return now() + timedelta(days=days) if days else None


async def add_token(store: Store, caller: Caller, name: str, role: Role, days: int | None) -> tuple[Token, str]:
    user_id = require_user(caller)
    if not covers(caller.role, role):
        raise Forbidden(f"Your role is {caller.role}, so your token cannot be {role}.", "Choose a weaker role.")
    secret = "pgvac_" + secrets.token_urlsafe(32)
    token = Token(new_id(), name, role, user_id, caller.name, now(), expiry_in(days))
    return await store.write(credentials.add_token, token, digest(secret)), secret
