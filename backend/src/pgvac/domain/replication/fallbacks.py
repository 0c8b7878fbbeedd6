"""Why an apply pool did not take a transaction, in words."""

from pgvac.domain.problems import Reason

_REASONS = {
    "no_workers": Reason("No worker was running.", "If that lasts, raise max_logical_replication_workers."),
    "table_sync": Reason("Tables were still being copied.", None),
    "skip": Reason("ALTER SUBSCRIPTION SKIP was set.", None),
    "open_stream": Reason("A streamed transaction was open.", "streaming = on would spool it to disk instead."),
    "retry": Reason("A worker failed, and the leader took over.", "The server's log gives the cause."),
    "streamed": Reason("It was streamed while in progress.", None),
    "two_phase": Reason("It was a prepared transaction.", None),
    "truncate": Reason("It included TRUNCATE.", None),
    "too_large": Reason("It exceeded 4 MB or 65,536 changes.", "Commit in smaller batches on the publisher."),
    "unavailable": Reason("The table was locked, missing or not in the subscription.", None),
    "partitioned": Reason("The table is partitioned here.", "Replicate into its partitions by name."),
    "access_method": Reason("The table is not a heap.", None),
    "trigger": Reason("A trigger on the table fires during replication.", None),
    "default": Reason("A column that exists only here has a default such as now() or nextval().", None),
    "function": Reason("A constraint, domain or index calls a function that may read other rows.", None),
    "unique_index": Reason("The table has a second unique or exclusion index.", "Its inserts still overlap."),
    "key_type": Reason("No key column is an integer, string, boolean, date or uuid.", "Its inserts still overlap."),
}


def explain(reason: str) -> Reason:
    return _REASONS.get(reason) or Reason(f'The server gives the reason "{reason}".', None)
