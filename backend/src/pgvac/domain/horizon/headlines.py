"""Sums up the xmin horizon in words. The findings are taken into account, so that no summary contradicts one."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import ActivitySnapshot, DatabaseAge
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.words import capitalized, duration, plural

# A logical slot that is being read trails by some seconds as a matter of course, but never by this much.
_OLD_CATALOG_XIDS = 1_000_000


@dataclass(frozen=True)
class HorizonHeadline:
    summary: str
    """What holds back vacuum in the chosen database, or of the system catalogs, in a sentence or two."""
    brief: str | None
    """The state of the whole server in a few words, such as "held back 5 min". Null if pgvac cannot tell."""
    clear: bool
    """True if pgvac sees everything, and nothing keeps vacuum from removing any dead row in the chosen database."""
    catalogs_first: bool = False
    """True if the hold that matters most is on the system catalogs."""


def _held_s(holder: Holder, snapshot: ActivitySnapshot) -> float:
    return (snapshot.at - holder.since).total_seconds()


def _extent(holder: Holder, snapshot: ActivitySnapshot) -> str:
    at_least = "at least " if holder.since_at_latest else ""
    return f"for {at_least}{duration(_held_s(holder, snapshot))} ({plural(holder.xid_age, 'XID')})"


def _old_catalog_holder(holders: Sequence[Holder], snapshot: ActivitySnapshot) -> Holder | None:
    for holder in xmin_horizon.lasting_holders(holders, snapshot):
        is_old = _held_s(holder, snapshot) >= snapshot.persistent_after_s or holder.xid_age > _OLD_CATALOG_XIDS
        if holder.via == "catalog_xmin" and is_old:
            return holder
    return None


def _oldest_cause(holding: Sequence[Holder], snapshot: ActivitySnapshot) -> tuple[str, Holder] | None:
    """`holding` are one database's holders. Returns the name of the cause, and the holder that shows its extent."""
    if holding and holding[0].behind and all(holder.id != holding[0].behind for holder in holding):
        return "A transaction in another database", holding[0]
    return next(((capitalized(each.label), each) for each in xmin_horizon.lasting_holders(holding, snapshot)), None)


def _brief(holders: Sequence[Holder], activity: ActivityState, has_finding: bool, is_complete: bool) -> str | None:
    snapshot = activity.snapshot
    ordinary = [holder for holder in holders if holder.via != "catalog_xmin"]
    ordinary += xmin_horizon.defer_cleanup_holders(ordinary, activity)
    held = [
        holder for holder in ordinary if int(holder.xid) < snapshot.completed_xid and _held_s(holder, snapshot) >= 1
    ]
    held += filter(None, [_old_catalog_holder(holders, snapshot)])
    if (oldest := max(held, key=lambda holder: holder.xid_age, default=None)) is None:
        return "held back" if has_finding else "not held back" if is_complete else None
    # The time of a hold that is older than pgvac's readings would understate it.
    extent = plural(oldest.xid_age, "XID") if oldest.since_at_latest else duration(_held_s(oldest, snapshot))
    return f"{'catalogs ' if oldest.via == 'catalog_xmin' else ''}held back {extent}"


def headline_of(
    activity: ActivityState, database: DatabaseAge, finding_titles: Sequence[str], is_complete: bool
) -> HorizonHeadline:
    """`finding_titles` are those of the server's findings about its xmin horizon."""
    snapshot, feedback = activity.snapshot, activity.sent_feedback
    if snapshot.standby and not feedback and is_complete:
        summary = "This standby is sending no hot_standby_feedback, so its sessions hold back no vacuum."
        return HorizonHeadline(summary, "not passed up", clear=False)
    place = f"in {database.name}"
    if snapshot.standby:
        place = f"on {feedback.upstream.name}" if feedback and feedback.upstream else "on the primary"

    holders = xmin_horizon.find_holders(activity)
    holding = xmin_horizon.holders_of_database(holders, activity, database.oid)
    has_catalog_holder = any(holder.via == "catalog_xmin" for holder in holders)
    catalog_holder, sentences = _old_catalog_holder(holders, snapshot), []
    if catalog_holder:
        name, extent = capitalized(catalog_holder.label), _extent(catalog_holder, snapshot)
        sentences.append(f"{name} has held back vacuum of the system catalogs {extent}.")
    cause = _oldest_cause(holding, snapshot)
    catalogs_first = catalog_holder is not None and (cause is None or catalog_holder.xid_age > cause[1].xid_age)
    if cause:
        name, holder = cause
        if not snapshot.standby and holder.database_oid is None:
            place = "in every database"
        sentences.insert(
            1 if catalogs_first else 0, f"{name} has held back vacuum {place} {_extent(holder, snapshot)}."
        )
    elif not is_complete:
        sentences.append(f"pgvac cannot tell whether anything {'else ' if sentences else ''}holds back vacuum {place}.")
    elif finding_titles and not sentences:
        sentences.append(f"{finding_titles[0]}. No single hold has lasted {place}.")
    elif not sentences:
        sentences.append(f"Nothing holds back vacuum {place}{' for long' if holding or has_catalog_holder else ''}.")
    return HorizonHeadline(
        summary=" ".join(sentences),
        brief=_brief(holders, activity, bool(finding_titles), is_complete),
        clear=is_complete and not (holding or has_catalog_holder or finding_titles or snapshot.standby),
        catalogs_first=catalogs_first,
    )
