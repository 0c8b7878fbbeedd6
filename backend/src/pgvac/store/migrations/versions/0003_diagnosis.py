"""Makes room for what the diagnosis and its fixes keep."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _job_effects() -> None:
    op.add_column("jobs", sa.Column("effect", sa.Text()))
    op.create_table(
        "coarse_tables",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("database_oid", sa.BigInteger(), nullable=False),
        sa.Column("oid", sa.BigInteger(), nullable=False),
        sa.Column("analyzed_by", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["server_id", "database_oid"],
            ["databases.server_id", "databases.oid"],
            name=op.f("coarse_tables_server_id_database_oid_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("server_id", "database_oid", "oid", name=op.f("coarse_tables_pkey")),
    )


def _estimated_runs_by_table() -> None:
    estimated = sa.column("estimated", sa.Boolean) == sa.true()
    op.create_index(
        "runs_server_id_table_id_ended_at_id_idx",
        "runs",
        ["server_id", "table_id", "ended_at", "id"],
        sqlite_where=estimated,
        postgresql_where=estimated,
    )


def _replication_endpoints() -> None:
    op.add_column("replications", sa.Column("endpoints", sa.Text()))


def _table_needs() -> None:
    op.add_column("tables", sa.Column("needs", sa.Text()))
    is_due = sa.column("due_since").is_not(None)
    op.create_index(
        "tables_server_id_database_oid_due_since_idx",
        "tables",
        ["server_id", "database_oid", "due_since"],
        sqlite_where=is_due,
        postgresql_where=is_due,
    )
    # A sweep skips a table whose fingerprint is unchanged, and so would never fill the new column.
    op.execute("UPDATE tables SET fingerprint = 0 WHERE neglected OR needs_vacuum OR document LIKE '%index_cleanup%'")


def _routes_for_every_rule() -> None:
    """A route that took every alert rule also takes what is critical from all the rules that can now alert."""
    every_rule = {"wraparound", "held_horizon", "lock_chain", "failed_job", "lost_monitoring", "late_expiry"}
    routes = sa.table("alert_routes", sa.column("id", sa.Text), sa.column("document", sa.Text))
    for route_id, text in op.get_bind().execute(routes.select()).all():
        if set((route := json.loads(text))["rules"]) == every_rule:
            document = json.dumps(route | {"other_rules": "critical"})
            op.execute(routes.update().where(routes.c.id == route_id).values(document=document))


def _tuning_plans() -> None:
    op.create_table(
        "tuning_plans",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("tuning_plans_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", name=op.f("tuning_plans_pkey")),
    )
    op.create_table(
        "plan_applications",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("previewed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("applied_at", sa.DateTime(timezone=True)),
        sa.Column("applied_by", sa.Text()),
        sa.Column("change_id", sa.Text()),
        sa.Column("outcome", sa.Text()),
        sa.Column("previewed", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("plan_applications_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("plan_applications_pkey")),
    )
    op.create_index("plan_applications_server_id_applied_at_idx", "plan_applications", ["server_id", "applied_at"])


def _freeze_goals() -> None:
    op.add_column("jobs", sa.Column("freeze_goal", sa.Text()))


def upgrade() -> None:
    _freeze_goals()
    _tuning_plans()
    _routes_for_every_rule()
    _table_needs()
    _replication_endpoints()
    _job_effects()
    _estimated_runs_by_table()
