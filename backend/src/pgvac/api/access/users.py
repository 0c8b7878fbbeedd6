"""Users and their roles."""

from fastapi import APIRouter

from pgvac.api.http.callers import Admin, AdminInPerson, TheConsole
from pgvac.api.http.shapes import Body, Name, Page, Password
from pgvac.domain.access.access import Role, User
from pgvac.services.access import access
from pgvac.store.access import users

router = APIRouter(prefix="/users", tags=["users"])


class NewUser(Body):
    name: Name
    role: Role
    password: Password


class UserEdit(Body):
    role: Role | None = None
    password: Password | None = None


@router.get("")
async def list_users(_: Admin, console: TheConsole) -> Page[User]:
    all_users = await console.store.read(users.list_all)
    return Page(items=all_users, total=len(all_users))


@router.post("", status_code=201)
async def add_user(caller: AdminInPerson, console: TheConsole, body: NewUser) -> User:
    return await access.add_user(console, caller.name, body.name, body.role, body.password)


@router.patch("/{user_id}")
async def edit_user(caller: AdminInPerson, console: TheConsole, user_id: str, body: UserEdit) -> User:
    """A new password ends the user's sessions, and lifts any lock that wrong passwords put on their name."""
    return await access.edit_user(console, caller.name, user_id, body.role, body.password)


@router.delete("/{user_id}", status_code=204)
async def remove_user(caller: AdminInPerson, console: TheConsole, user_id: str) -> None:
    """The user's sessions and tokens end too."""
    await access.remove_user(console, caller.name, user_id)
