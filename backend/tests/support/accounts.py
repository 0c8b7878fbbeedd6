"""Users who sign in with a password."""

PASSWORD = "correct horse battery"


def signed_in(console, name, role):
    """Adds a user, and returns them with a client that has their session."""
    user = console.http.post("/users", json={"name": name, "role": role, "password": PASSWORD}).json()
    client = console.client()
    client.post("/session", json={"name": name, "password": PASSWORD}).raise_for_status()
    return user, client
