"""Finds the grants and objects in a database that refer to the view and the columns that the patches add."""

from pgvac.domain.quoting import quoted
from pgvac.domain.servers.revert_to_stock import ADDED_COLUMNS, PROGRESS_VIEW, WORKERS_VIEW, RevertItem, revert_item
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query

_GRANTS = query("servers/view_grants")
_DEPENDENTS = query("servers/view_dependents")


async def read_view_uses(session: Session, database: str) -> list[RevertItem]:
    def role(name: str | None) -> str:
        return quoted(name) if name else "PUBLIC"

    params = {"columns": list(ADDED_COLUMNS)}
    columns = ", ".join(ADDED_COLUMNS)
    grants = await session.fetch(_GRANTS, params)
    items = []
    if grantees := ", ".join(role(row["grantee"]) for row in grants if row["on_workers"]):
        view, owner = f"pg_catalog.{WORKERS_VIEW}", role(grants[0]["first_owner"])
        script = (
            f"ALTER VIEW {view} OWNER TO {owner};",
            f"REVOKE ALL ON {view} FROM {grantees} CASCADE;",
            f"GRANT ALL ON {view} TO {owner};",
            f"GRANT SELECT ON {view} TO PUBLIC;",
        )
        detail = f"Give {WORKERS_VIEW} its original privileges, which let every role read it."
        items.append(revert_item("view_grant", database, detail, "\n".join(script)))
    if grantees := ", ".join(role(row["grantee"]) for row in grants if not row["on_workers"]):
        sql = f"REVOKE ALL ({columns}) ON pg_catalog.{PROGRESS_VIEW} FROM {grantees} CASCADE;"
        items.append(
            revert_item("view_grant", database, f"Revoke the grants on the added columns of {PROGRESS_VIEW}.", sql)
        )
    for row in await session.fetch(_DEPENDENTS, params):
        detail = f"Drop {row['object']}, or define it without {WORKERS_VIEW} and without {columns} of {PROGRESS_VIEW}."
        items.append(revert_item("dependent", database, detail, None))
    return items
