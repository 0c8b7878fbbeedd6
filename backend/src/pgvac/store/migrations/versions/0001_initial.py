"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "password_tries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name_digest", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("password_tries_pkey")),
    )
    op.create_index(op.f("password_tries_address_at_idx"), "password_tries", ["address", "at"])
    op.create_index(op.f("password_tries_name_digest_at_idx"), "password_tries", ["name_digest", "at"])
    op.create_table(
        "servers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("sealed_dsn", sa.Text(), nullable=True),
        sa.Column("sealed_action_dsn", sa.Text(), nullable=True),
        sa.Column("allow_actions", sa.Boolean(), nullable=False),
        sa.Column("allow_actions_by_flag", sa.Boolean(), nullable=False),
        sa.Column("max_jobs", sa.Integer(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("ring_cursor", sa.Text(), nullable=True),
        sa.Column("log_following", sa.Text(), nullable=True),
        sa.Column("lease_owner", sa.Text(), nullable=True),
        sa.Column("lease_expires_s", sa.Double(), nullable=False),
        sa.Column("lease_fence", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("servers_pkey")),
    )
    op.create_table(
        "consoles",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("expires_s", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("consoles_pkey")),
    )
    op.create_table(
        "setup_links",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("setup_links_pkey")),
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("users_pkey")),
        sa.UniqueConstraint("name", name=op.f("users_name_key")),
        sa.UniqueConstraint("subject", name=op.f("users_subject_key")),
    )
    op.create_table(
        "blackouts",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("database_oid", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("blackouts_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "database_oid", "started_at", name=op.f("blackouts_pkey")),
    )
    op.create_table(
        "changes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("database", sa.Text(), nullable=True),
        sa.Column("table_id", sa.Text(), nullable=True),
        sa.Column("table_schema", sa.Text(), nullable=True),
        sa.Column("table_name", sa.Text(), nullable=True),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("sql", sa.Text(), nullable=True),
        sa.Column("before", sa.Text(), nullable=False),
        sa.Column("after", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("may_cancel_autovacuum", sa.Boolean(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("job_id", sa.Text(), nullable=True),
        sa.Column("batch_id", sa.Text(), nullable=True),
        sa.Column("undoes", sa.Text(), nullable=True),
        sa.Column("undone_by", sa.Text(), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("changes_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("changes_pkey")),
    )
    op.create_index(
        op.f("changes_batch_id_idx"),
        "changes",
        ["batch_id"],
        sqlite_where=sa.text("batch_id IS NOT NULL"),
        postgresql_where=sa.text("batch_id IS NOT NULL"),
    )
    op.create_index(
        op.f("changes_job_id_idx"),
        "changes",
        ["job_id"],
        sqlite_where=sa.text("job_id IS NOT NULL"),
        postgresql_where=sa.text("job_id IS NOT NULL"),
    )
    op.create_index(op.f("changes_actor_created_at_idx"), "changes", ["actor", "created_at"])
    op.create_index(op.f("changes_server_id_created_at_idx"), "changes", ["server_id", "created_at"])
    op.create_index(
        op.f("changes_server_id_expires_at_idx"),
        "changes",
        ["server_id", "expires_at"],
        sqlite_where=sa.text("expires_at IS NOT NULL"),
        postgresql_where=sa.text("expires_at IS NOT NULL"),
    )
    op.create_index(op.f("changes_server_id_state_created_at_idx"), "changes", ["server_id", "state", "created_at"])
    op.create_table(
        "databases",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("oid", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("reading", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("table_count", sa.Integer(), nullable=False),
        sa.Column("due_count", sa.Integer(), nullable=False),
        sa.Column("oldest_xid_age", sa.BigInteger(), nullable=True),
        sa.Column("claimed_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("databases_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "oid", name=op.f("databases_pkey")),
    )
    op.create_table(
        "diagnoses",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("diagnoses_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", name=op.f("diagnoses_pkey")),
    )
    op.create_table(
        "gaps",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lost_runs", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("gaps_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "started_at", "cause", name=op.f("gaps_pkey")),
    )
    op.create_table(
        "holds",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("holder_id", sa.Text(), nullable=False),
        sa.Column("first_seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("database_oid", sa.BigInteger(), nullable=True),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("holds_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "holder_id", "first_seen_at", name=op.f("holds_pkey")),
    )
    op.create_index(op.f("holds_server_id_seen_at_idx"), "holds", ["server_id", "seen_at"])
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("options", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("lag_limit", sa.Text(), nullable=True),
        sa.Column("deadline", sa.Text(), nullable=True),
        sa.Column("after_job_id", sa.Text(), nullable=True),
        sa.Column("purpose", sa.Text(), nullable=True),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("request_digest", sa.Text(), nullable=True),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("cancelled_by", sa.Text(), nullable=True),
        sa.Column("lease_fence", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("jobs_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("jobs_pkey")),
    )
    op.create_index(
        op.f("jobs_after_job_id_idx"),
        "jobs",
        ["after_job_id"],
        sqlite_where=sa.text("after_job_id IS NOT NULL"),
        postgresql_where=sa.text("after_job_id IS NOT NULL"),
    )
    op.create_index(op.f("jobs_server_id_created_at_idx"), "jobs", ["server_id", "created_at"])
    op.create_index(op.f("jobs_server_id_idempotency_key_idx"), "jobs", ["server_id", "idempotency_key"], unique=True)
    op.create_index(op.f("jobs_server_id_state_idx"), "jobs", ["server_id", "state"])
    op.create_table(
        "log_files",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("bytes_read", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("log_files_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "fingerprint", name=op.f("log_files_pkey")),
    )
    op.create_table(
        "points",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("database_oid", sa.BigInteger(), nullable=False),
        sa.Column("oid", sa.BigInteger(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("step_s", sa.Integer(), nullable=False),
        sa.Column("dead_rows", sa.BigInteger(), nullable=True),
        sa.Column("most_dead_rows", sa.BigInteger(), nullable=True),
        sa.Column("inserted_rows", sa.BigInteger(), nullable=True),
        sa.Column("most_inserted_rows", sa.BigInteger(), nullable=True),
        sa.Column("vacuum_threshold", sa.BigInteger(), nullable=True),
        sa.Column("insert_threshold", sa.BigInteger(), nullable=True),
        sa.Column("size_bytes", sa.BigInteger(), nullable=True),
        sa.Column("xid", sa.BigInteger(), nullable=True),
        sa.Column("visible_share", sa.SmallInteger(), nullable=True),
        sa.Column("frozen_share", sa.SmallInteger(), nullable=True),
        sa.Column("reloptions", sa.Text(), nullable=True),
        sa.Column("live_rows", sa.BigInteger(), nullable=True),
        sa.Column("inserts", sa.BigInteger(), nullable=True),
        sa.Column("dead_made", sa.BigInteger(), nullable=True),
        sa.Column("hot_updates", sa.BigInteger(), nullable=True),
        sa.Column("vacuums", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("points_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "database_oid", "oid", "at_ms", name=op.f("points_pkey")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("points_step_s_at_ms_idx"), "points", ["step_s", "at_ms"])
    op.create_table(
        "policies",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("selection", sa.Text(), nullable=False),
        sa.Column("edits", sa.Text(), nullable=False),
        sa.Column("enforce", sa.Boolean(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("compliance", sa.Text(), nullable=True),
        sa.Column("configured", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("policies_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("policies_pkey")),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("table_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("ended_s", sa.Double(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("search_name", sa.Text(), nullable=False),
        sa.Column("estimated", sa.Boolean(), nullable=False),
        sa.Column("score", sa.Text(), nullable=True),
        sa.Column("log_key", sa.Text(), nullable=True),
        sa.Column("kept_from", sa.DateTime(timezone=True), nullable=True),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("runs_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("runs_pkey")),
    )
    op.create_index(
        op.f("runs_job_id_idx"),
        "runs",
        ["job_id"],
        sqlite_where=sa.text("job_id IS NOT NULL"),
        postgresql_where=sa.text("job_id IS NOT NULL"),
    )
    op.create_index(
        op.f("runs_log_key_idx"),
        "runs",
        ["log_key"],
        sqlite_where=sa.text("log_key IS NOT NULL"),
        postgresql_where=sa.text("log_key IS NOT NULL"),
    )
    op.create_index(
        op.f("runs_server_id_ended_at_table_id_idx"),
        "runs",
        ["server_id", "ended_at", "table_id"],
        sqlite_where=sa.text("estimated = 1"),
        postgresql_where=sa.text("estimated = true"),
    )
    op.create_index(op.f("runs_server_id_table_id_ended_at_idx"), "runs", ["server_id", "table_id", "ended_at"])
    op.create_index(
        "runs_timeline_idx",
        "runs",
        ["server_id", "ended_at", "kind", "outcome", "automatic", "ended_s", "seconds", "search_name"],
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("sessions_user_id_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name=op.f("sessions_pkey")),
    )
    op.create_table(
        "snoozes",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("finding_id", sa.Text(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("snoozes_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "finding_id", name=op.f("snoozes_pkey")),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("tokens_user_id_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("tokens_pkey")),
        sa.UniqueConstraint("digest", name=op.f("tokens_digest_key")),
    )
    op.create_table(
        "replications",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("slot_names", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("replications_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", name=op.f("replications_pkey")),
    )
    op.create_table(
        "watches",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("watches_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", name=op.f("watches_pkey")),
    )
    op.create_table(
        "windows",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("windows_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("windows_pkey")),
    )
    op.create_table(
        "job_backends",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("job_backends_job_id_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "started_at", name=op.f("job_backends_pkey")),
    )
    op.create_index(op.f("job_backends_started_at_idx"), "job_backends", ["started_at"])
    op.create_table(
        "job_output",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("job_output_job_id_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position", name=op.f("job_output_pkey")),
    )
    op.create_table(
        "job_steps",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("table_id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("untidy", sa.Boolean(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("job_steps_job_id_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position", name=op.f("job_steps_pkey")),
    )
    op.create_index(
        op.f("job_steps_job_id_idx"),
        "job_steps",
        ["job_id"],
        sqlite_where=sa.text("untidy = 1"),
        postgresql_where=sa.text("untidy = true"),
    )
    op.create_index(
        op.f("job_steps_job_id_state_position_weight_idx"), "job_steps", ["job_id", "state", "position", "weight"]
    )
    op.create_index(op.f("job_steps_table_id_idx"), "job_steps", ["table_id"])
    op.create_table(
        "openings",
        sa.Column("window_id", sa.Text(), nullable=False),
        sa.Column("opens_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["window_id"], ["windows.id"], name=op.f("openings_window_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("window_id", "opens_at", name=op.f("openings_pkey")),
    )
    op.create_table(
        "tables",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("database_oid", sa.BigInteger(), nullable=False),
        sa.Column("oid", sa.BigInteger(), nullable=False),
        sa.Column("parent_id", sa.Text(), nullable=True),
        sa.Column("search_name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("system", sa.Boolean(), nullable=False),
        sa.Column("due", sa.Boolean(), nullable=False),
        sa.Column("trigger_share", sa.Double(), nullable=True),
        sa.Column("size_bytes", sa.BigInteger(), nullable=True),
        sa.Column("row_count", sa.BigInteger(), nullable=True),
        sa.Column("dead_rows", sa.BigInteger(), nullable=True),
        sa.Column("frozen_xid", sa.BigInteger(), nullable=True),
        sa.Column("last_vacuum_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("due_since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("needs_vacuum", sa.Boolean(), nullable=False),
        sa.Column("forced", sa.Boolean(), nullable=False),
        sa.Column("neglected", sa.Boolean(), nullable=False),
        sa.Column("forced_xid", sa.BigInteger(), nullable=True),
        sa.Column("min_multixact", sa.BigInteger(), nullable=True),
        sa.Column("multixact_freeze_max_age", sa.BigInteger(), nullable=True),
        sa.Column("visible_share", sa.Double(), nullable=True),
        sa.Column("frozen_share", sa.Double(), nullable=True),
        sa.Column("statistics", sa.Text(), nullable=False),
        sa.Column("unused", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", sa.BigInteger(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["server_id", "database_oid"],
            ["databases.server_id", "databases.oid"],
            name=op.f("tables_server_id_database_oid_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("server_id", "database_oid", "oid", name=op.f("tables_pkey")),
    )
    op.create_index(
        "tables_figures_idx",
        "tables",
        [
            "server_id",
            "database_oid",
            "oid",
            "system",
            "kind",
            "due",
            "search_name",
            "parent_id",
            "trigger_share",
            "size_bytes",
            "row_count",
            "dead_rows",
            "frozen_xid",
            "last_vacuum_at",
            "needs_vacuum",
            "forced",
            "neglected",
            "forced_xid",
            "min_multixact",
            "multixact_freeze_max_age",
            "visible_share",
            "frozen_share",
            "statistics",
            "unused",
            "fingerprint",
        ],
    )
    op.create_table(
        "spaces",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("database_oid", sa.BigInteger(), nullable=False),
        sa.Column("oid", sa.BigInteger(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["server_id", "database_oid", "oid"],
            ["tables.server_id", "tables.database_oid", "tables.oid"],
            name=op.f("spaces_server_id_database_oid_oid_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("server_id", "database_oid", "oid", name=op.f("spaces_pkey")),
    )
    op.create_table(
        "alert_routes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("sealed_receiver", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("alert_routes_pkey")),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("alerts_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("alerts_pkey")),
    )
    op.create_index(op.f("alerts_ended_at_server_id_idx"), "alerts", ["ended_at", "server_id"])
    op.create_index(op.f("alerts_server_id_key_idx"), "alerts", ["server_id", "key"])
    op.create_index(op.f("alerts_started_at_idx"), "alerts", ["started_at"])
    op.create_table(
        "silences",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=True),
        sa.Column("rule", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("silences_server_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("silences_pkey")),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("alert_id", sa.Text(), nullable=False),
        sa.Column("route_id", sa.Text(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("claimed_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.id"], name=op.f("outbox_alert_id_fkey"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["route_id"], ["alert_routes.id"], name=op.f("outbox_route_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("outbox_pkey")),
    )
    op.create_index(op.f("outbox_alert_id_idx"), "outbox", ["alert_id"])
    op.create_index(op.f("outbox_state_due_at_idx"), "outbox", ["state", "due_at"])
