"""Who is calling, and what their role allows."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

Role = Literal["viewer", "operator", "admin"]
_RANKED: tuple[Role, ...] = get_args(Role)


def covers(role: Role, needed: Role) -> bool:
    return _RANKED.index(role) >= _RANKED.index(needed)


def weaker(a: Role, b: Role) -> Role:
    return b if covers(a, b) else a


@dataclass(frozen=True)
class Groups:
    """The provider's groups that give each role; * is everyone."""

    admin: Collection[str]
    operator: Collection[str]
    viewer: Collection[str]

    @property
    def named(self) -> bool:
        return bool({*self.admin, *self.operator, *self.viewer} - {"*"})

    def role_of(self, groups: Collection[str]) -> Role | None:
        return next((role for role in reversed(_RANKED) if {"*", *groups} & {*getattr(self, role)}), None)


@dataclass(frozen=True)
class Identity:
    """Someone for whom the provider vouches."""

    subject: str
    name: str
    role: Role | None


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    user_id: str | None
    via: Literal["session", "token", "admin_token"]
    single_sign_on: bool = False


@dataclass(frozen=True)
class User:
    id: str
    name: str
    role: Role
    created_at: datetime
    single_sign_on: bool = False
    """The provider decides their name and role, and they have no password."""


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Role
    user_id: str
    user_name: str
    created_at: datetime
    expires_at: datetime | None
