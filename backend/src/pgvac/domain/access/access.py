"""Who is calling, and what their role allows."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from pgvac.domain.problems import Reason

Role = Literal["viewer", "operator", "admin"]
_RANKED: tuple[Role, ...] = get_args(Role)


def digest(secret: str) -> str:
    """The store keeps only this of a session, token or set-up link."""
    return hashlib.sha256(secret.encode()).hexdigest()


def covers(role: Role, needed: Role) -> bool:
    return _RANKED.index(role) >= _RANKED.index(needed)


def weaker(a: Role, b: Role) -> Role:
    return b if covers(a, b) else a


@dataclass(frozen=True)
class GroupRoles:
    """The single sign-on groups that give each role. The group * stands for everyone."""

    admin: Collection[str]
    operator: Collection[str]
    viewer: Collection[str]

    @property
    def decide_roles(self) -> bool:
        """Whether a user's groups matter, which they do not if * is the only one."""
        return bool({*self.admin, *self.operator, *self.viewer} - {"*"})

    def role_of(self, groups: Collection[str]) -> Role | None:
        return next((role for role in reversed(_RANKED) if {"*", *groups} & {*getattr(self, role)}), None)


@dataclass(frozen=True)
class ProviderIdentity:
    """A person whom the single sign-on provider has identified."""

    subject: str
    """A digest of the OpenID Connect issuer and subject, which never changes for one person."""
    name: str
    role: Role | None


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    user_id: str | None
    """Null unless the caller has a session."""
    via: Literal["session", "token", "admin_token"]
    single_sign_on: bool = False


@dataclass(frozen=True)
class User:
    id: str
    name: str
    role: Role
    created_at: datetime
    single_sign_on: bool = False
    """If true, the provider decides the user's name and role, and the user has no password."""


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Role
    user_id: str
    user_name: str
    created_at: datetime
    expires_at: datetime | None
    pauses_at: datetime | None = None
    """When the token stops working until its owner signs in again. Only single sign-on users' tokens have this."""

    @property
    def label(self) -> str:
        """Tokens may share a name, so the time tells a reader which one is meant."""
        created = f"{self.created_at:%Y-%m-%d %H:%M %Z}"
        return f'{self.role} token "{self.name}" of {self.user_name} (created {created})'


def why_unusable(token: Token, now: datetime) -> Reason | None:
    if token.expires_at and token.expires_at <= now:
        return Reason(
            f"This token expired on {token.expires_at:%Y-%m-%d at %H:%M %Z}.",
            "Its owner or an admin can renew it on the Settings screen.",
        )
    if token.pauses_at and token.pauses_at <= now:
        return Reason(
            "This token is paused until its owner signs in through single sign-on again.",
            "A program that runs unattended needs the token of a user who has a password.",
        )
    return None
