"""Who is calling, and what their role allows."""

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
class Caller:
    name: str
    role: Role
    user_id: str | None
    via: Literal["session", "token", "admin_token"]


@dataclass(frozen=True)
class User:
    id: str
    name: str
    role: Role
    created_at: datetime


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Role
    user_id: str
    user_name: str
    created_at: datetime
    expires_at: datetime | None
