"""Signs users in, and manages users, sessions, API tokens and set-up links."""

import secrets
from collections.abc import Callable
from datetime import datetime, timedelta

from pgvac.domain.access.access import Caller, ProviderIdentity, Role, Token, User, covers, digest
from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Forbidden, Unauthenticated
from pgvac.integrations.passwords import hash_password, verify_password
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.access import credentials, password_tries, users
from pgvac.store.db.engine import Store

_SESSION_LIFETIME = timedelta(days=14)
# This limits the user's tokens too. pgvac learns of a change of groups only at a sign-in, and never of a departure.
_SINGLE_SIGN_ON_LIFETIME = timedelta(hours=12)
_SETUP_LINK_LIFETIME = timedelta(hours=24)


def _recheck_open_streams(console: Console) -> None:
    console.hub.announce("access", "")


async def needs_setup(console: Console) -> bool:
    """Whether only a set-up link can make the first admin."""
    if console.provider and console.provider.groups.admin:
        return False
    return not await console.store.read(users.any_exist)


async def new_setup_secret(store: Store) -> str:
    """Returns the secret of a new set-up link. Any earlier link stops working."""
    secret = secrets.token_urlsafe(32)
    await store.write(credentials.replace_setup_link, digest(secret), now() + _SETUP_LINK_LIFETIME)
    return secret


async def redeem_setup_link(console: Console, secret: str, name: str, password: str) -> User:
    # The link is checked first, because anyone may call this and hashing a password is costly.
    await console.store.read(credentials.require_setup_link, digest(secret), now())
    admin, password_hash = User(new_id(), name, "admin", now()), await hash_password(password)
    summary = "Become an admin through the set-up link"
    return await audit.write(
        console, None, name, summary, credentials.redeem_setup_link, digest(secret), admin, password_hash
    )


async def _user_if_password_matches(store: Store, name: str, password: str, address: str) -> User | None:
    await store.write(password_tries.add, new_id(), name, address, now())
    user, password_hash = await store.read(users.with_password, name)
    if not await verify_password(password, password_hash):
        return None
    await store.write(password_tries.forget, name, address)
    return user


async def check_password(store: Store, name: str, password: str, address: str) -> User:
    if user := await _user_if_password_matches(store, name, password, address):
        return user
    raise Unauthenticated("The name or password is wrong.", "An admin can set a new password for you.")


async def change_own_password(console: Console, caller: Caller, current: str, password: str, address: str) -> User:
    user_id = require_user(caller)
    if not await _user_if_password_matches(console.store, caller.name, current, address):
        raise Unauthenticated("The current password is wrong.", "An admin can set a new one for you.", field="current")
    summary, password_hash = "Change their own password", await hash_password(password)
    return await audit.write(console, None, caller.name, summary, users.edit, user_id, None, password_hash)


async def admit_from_provider(console: Console, identity: ProviderIdentity) -> User:
    """Gives the user the role that their groups now carry, or refuses them if the groups carry none."""

    def summarize(result: tuple[User | None, Role | None]) -> str | None:
        _, old_role = result
        if identity.role == old_role:
            return None
        if identity.role:
            return f"Give user {identity.name} role {identity.role}"
        return f"End the sessions and pause the tokens of user {identity.name}, who is in no group with a role"

    confirmed_until = now() + _SINGLE_SIGN_ON_LIFETIME
    user, _ = await audit.write(
        console, None, "(single sign-on)", summarize, users.admit, identity, new_id(), now(), confirmed_until
    )
    _recheck_open_streams(console)
    if user is None:
        raise Forbidden(
            f"{identity.name} is in no group that has a role in pgvac.",
            "Ask to be added to one. If you already are, the provider may not be sending its groups claim.",
        )
    return user


async def start_session(store: Store, user: User) -> tuple[str, timedelta]:
    secret = secrets.token_urlsafe(32)
    lifetime = _SINGLE_SIGN_ON_LIFETIME if user.single_sign_on else _SESSION_LIFETIME
    await store.write(credentials.add_session, digest(secret), user.id, now() + lifetime)
    return secret, lifetime


async def end_session(console: Console, secret: str | None) -> None:
    if secret:
        await console.store.write(credentials.remove_session, digest(secret))
    _recheck_open_streams(console)


async def add_user(console: Console, actor: str, name: str, role: Role, password: str) -> User:
    user, password_hash = User(new_id(), name, role, now()), await hash_password(password)
    await audit.write(console, None, actor, f"Add user {name} as {role}", users.add, user, password_hash)
    return user


async def edit_user(console: Console, actor: str, user_id: str, role: Role | None, password: str | None) -> User:
    before = await console.store.read(users.get, user_id)
    parts = [] if role in (None, before.role) else [f"role {role}"]
    if password:
        parts.append("a new password")
    summary = f"Give user {before.name} {' and '.join(parts)}" if parts else f"Edit user {before.name}: no change"
    password_hash = await hash_password(password) if password else None
    user = await audit.write(console, None, actor, summary, users.edit, user_id, role, password_hash)
    _recheck_open_streams(console)
    return user


async def remove_user(console: Console, actor: str, user_id: str) -> None:
    await audit.write(console, None, actor, lambda user: f"Remove user {user.name}", users.remove, user_id)
    _recheck_open_streams(console)


def require_user(caller: Caller) -> str:
    """Returns the signed-in user's id. A token is refused, so that a leaked one cannot issue more."""
    if caller.user_id is None:
        raise Forbidden("A token cannot do this.", "Sign in with your name and password.")
    return caller.user_id


def token_owner_filter(caller: Caller) -> str | None:
    """Returns the id of the user whose tokens the caller may manage. An admin manages everyone's, and gets None."""
    return None if caller.role == "admin" else require_user(caller)


def _expiry_in(days: int | None) -> datetime | None:
    return now() + timedelta(days=days) if days else None


def _token_audit_row(caller: Caller, verb: str, lifetime: str = "") -> Callable[[Token], Change]:
    def audit_row(token: Token) -> Change:
        summary, note = f"{verb} {token.label} {lifetime}".rstrip(), f"That token has the id {token.id}."
        return audit.new_row(None, "console", caller.name, summary, note=note)

    return audit_row


async def add_token(console: Console, caller: Caller, name: str, role: Role, days: int | None) -> tuple[Token, str]:
    """Returns the token and its secret."""
    user_id = require_user(caller)
    if not covers(caller.role, role):
        raise Forbidden(
            f"Your role is {caller.role}, so your token cannot be {role}.", "Choose a weaker role.", field="role"
        )
    secret = "pgvac_" + secrets.token_urlsafe(32)
    token = Token(new_id(), name, role, user_id, caller.name, now(), _expiry_in(days))
    row = _token_audit_row(caller, "Issue")
    return await audit.write(console, None, caller.name, row, credentials.add_token, token, digest(secret)), secret


async def renew_token(console: Console, caller: Caller, token_id: str, days: int | None) -> Token:
    if caller.via == "token":
        raise Forbidden("A token cannot renew tokens.", "Sign in, or use PGVAC_ADMIN_TOKEN.")
    owner_id, expires_at = token_owner_filter(caller), _expiry_in(days)
    lifetime = f"until {expires_at:%Y-%m-%d}" if expires_at else "with no expiry"
    row = _token_audit_row(caller, "Renew", lifetime)
    return await audit.write(console, None, caller.name, row, credentials.renew_token, token_id, owner_id, expires_at)


async def revoke_token(console: Console, caller: Caller, token_id: str) -> None:
    owner_id, row = token_owner_filter(caller), _token_audit_row(caller, "Revoke")
    await audit.write(console, None, caller.name, row, credentials.remove_token, token_id, owner_id)
    _recheck_open_streams(console)
