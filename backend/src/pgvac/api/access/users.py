"""Users and their roles."""

from fastapi import APIRouter

from pgvac.api.http.callers import Admin, AdminInPerson, TheConsole
from pgvac.api.http.shapes import Body, Name, Page, Password
from pgvac.domain.access.access import Role, User
from pgvac.services import audit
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
    found = await console.store.read(users.every)
    return Page(items=found, total=len(found))


@router.post("", status_code=201)
async def add_user(caller: AdminInPerson, console: TheConsole, body: NewUser) -> User:
    user = await access.add_user(console.store, body.name, body.role, body.password)
    await audit.note(console, None, caller.name, f"Add user {user.name} as {user.role}")
    return user


@router.patch("/{user_id}")
async def edit_user(caller: AdminInPerson, console: TheConsole, user_id: str, body: UserEdit) -> User:
    user = await access.edit_user(console.store, user_id, body.role, body.password)
    access.announce_change(console)
    edited = [f"role {user.role}"] * bool(body.role) + ["a new password"] * bool(body.password)
    await audit.note(console, None, caller.name, f"Give user {user.name} {' and '.join(edited) or 'nothing new'}")
    return user


@router.delete("/{user_id}", status_code=204)
async def remove_user(caller: AdminInPerson, console: TheConsole, user_id: str) -> None:
    """Their sessions and tokens end with them."""
    names = {user.id: user.name for user in await console.store.read(users.every)}
    await console.store.write(users.remove, user_id)
    access.announce_change(console)
    await audit.note(console, None, caller.name, f"Remove user {names.get(user_id, user_id)}")
