"""Traces a hold that arrives by hot_standby_feedback to its cause on a monitored standby.

A standby reports the oldest xmin of its sessions, its replication slots, its own standbys and its replay. Its holders
are already traced to its own standbys, so a cascade of any depth is followed one server at a time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pgvac.domain import statements
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.standby_holds import NextHold, StandbyHold, TracedHold
from pgvac.domain.horizon.xmin_horizon import Holder, find_holders
from pgvac.domain.replication.replication import StandbyStatus
from pgvac.domain.replication.topology import Link, ServerRef
from pgvac.domain.words import duration, plural


@dataclass(frozen=True)
class _Standby:
    """A standby that pgvac can read, and what it holds."""

    server: ServerRef
    status: StandbyStatus
    snapshot: ActivitySnapshot
    holders: Sequence[Holder]

    def holders_for(self, feedback: Holder) -> list[Holder]:
        """A slot keeps the standby's xmin and its catalog_xmin apart. A walsender without one keeps the older."""
        if feedback.kind == "standby_feedback":
            return list(self.holders)
        return [holder for holder in self.holders if (holder.via == "catalog_xmin") == (feedback.via == "catalog_xmin")]

    def replay_holds(self, feedback: Holder) -> bool:
        return feedback.via != "catalog_xmin" and self.status.replay_xmin <= int(feedback.xid)

    def reports(self, feedback: Holder) -> bool:
        """Whether this is the very XID that the standby would report."""
        xids = [int(holder.xid) for holder in self.holders_for(feedback)]
        xids += [] if feedback.via == "catalog_xmin" else [self.status.replay_xmin]
        return self.status.sends_feedback and min(xids, default=None) == int(feedback.xid)


def cost_of_no_feedback(standby: str, status: StandbyStatus, for_catalogs: bool) -> str:
    start = f"Turning hot_standby_feedback off on {standby} also releases the hold, but"
    if for_catalogs:
        return f"{start} its logical slots are then invalidated as soon as vacuum removes catalog rows that they need."
    if status.max_streaming_delay_s is None:
        return f"{start} its replay then waits without limit for any query that conflicts with vacuum."
    wait = f"after replay has waited up to {duration(status.max_streaming_delay_s)}"
    return (
        f"{start} it then cancels queries that conflict with vacuum,"
        f" {wait if status.max_streaming_delay_s else 'at once'} (max_standby_streaming_delay)."
    )


def _to_run_on(server: ServerRef, sql: str) -> str:
    return f"-- Run this on standby {' '.join(server.name.split())}:\n{sql}"


def _unknown_cause(server: ServerRef, fix: str) -> TracedHold:
    return TracedHold(standby=StandbyHold(label=f"standby {server.name}", servers=(server,), certain=True), fix=fix)


def _replay_cause(standby: _Standby) -> TracedHold:
    name, status, sql = standby.server.name, standby.status, None
    if status.replay_paused:
        fix = f"Replay is paused on standby {name}, so its feedback cannot advance. Resume replay there."
        sql = _to_run_on(standby.server, statements.script(["SELECT pg_wal_replay_resume()"]))
    elif status.apply_delay_s:
        fix = (
            f"Standby {name} replays {duration(status.apply_delay_s)} late (recovery_min_apply_delay), and its feedback"
            " is as late. Shorten that delay."
        )
    else:
        # A healthy standby is in this state for moments at a time, so the label does not blame its replay.
        return _unknown_cause(
            standby.server,
            f"Standby {name} has not replayed past this XID. If that lasts, its replay is behind: check its disk and"
            " network, and whether replay is waiting for a query there.",
        )
    hold = StandbyHold(label=f"replay on standby {name}", servers=(standby.server,), certain=True)
    return TracedHold(standby=hold, fix=fix, sql=sql)


def _holder_cause(standby: _Standby, cause: Holder, later: Sequence[Holder]) -> TracedHold:
    server, at = standby.server, standby.snapshot.at
    if cause.standby:
        hold, sql, clearances = cause.standby, cause.sql, cause.clearances
        fix = f"The hold comes through standby {server.name}. {cause.fix}"
    else:
        place = "behind" if cause.kind == "standby_feedback" else "on"
        label = f"{cause.label} {place} standby {server.name}"
        hold = StandbyHold(label=label, servers=(server,), certain=True)
        sql = cause.sql and _to_run_on(server, cause.sql)
        clearances = tuple(replace(each, server_id=server.id, server_name=server.name) for each in cause.clearances)
        fix = cause.fix
    if as_old := sum(other.xid == cause.xid and other.label != cause.label for other in later):
        fix += f" {plural(as_old, 'other holder', 'other holders')} on {server.name} must be released too."
    return TracedHold(
        standby=hold,
        fix=fix,
        sql=sql,
        clearances=clearances,
        slot_has_consumer=cause.slot_has_consumer,
        role=cause.role,
        database=cause.database,
        application=cause.application,
        state=cause.state,
        query=cause.query,
        running_s=(at - cause.began_at).total_seconds() if cause.began_at else None,
        next_hold=NextHold(int(later[0].xid), (at - later[0].since).total_seconds()) if later else None,
    )


def _cause_on(standby: _Standby, feedback: Holder) -> TracedHold:
    name, status = standby.server.name, standby.status
    if not status.sends_feedback:
        return _unknown_cause(standby.server, f"Standby {name} has turned its feedback off, so this hold should end.")
    holders = standby.holders_for(feedback)
    # While replay has not passed the XID, every new query there gets it as its xmin, and ending one gains nothing.
    if standby.replay_holds(feedback):
        trace = _replay_cause(standby)
    elif holders and int(holders[0].xid) <= int(feedback.xid):
        trace = _holder_cause(standby, holders[0], holders[1:])
    else:
        interval = duration(status.feedback_interval_s)
        fix = f"Nothing on standby {name} holds this XID any longer. The standby reports its xmin every {interval}."
        return _unknown_cause(standby.server, fix)
    if trace.standby.servers != (standby.server,):
        return trace
    return replace(trace, fix=f"{trace.fix} {cost_of_no_feedback(name, status, feedback.via == 'catalog_xmin')}")


def _unreadable(server: ServerRef) -> TracedHold:
    return _unknown_cause(
        server,
        f"pgvac cannot read standby {server.name} at present, so it cannot tell whether a query or a replication slot"
        " there holds this XID. Look in its pg_stat_activity and pg_replication_slots.",
    )


def _uncertain(feedback: Holder, links: Sequence[Link], standbys: Mapping[str, _Standby]) -> TracedHold:
    """No action is offered, since it could hit a standby that has nothing to do with this hold."""
    servers = tuple(sorted((link.downstream.server for link in links), key=lambda server: server.name))
    options = []
    for server in servers:
        if standby := standbys.get(server.id):
            options.append(_cause_on(standby, feedback).standby.label)
        else:
            options.append(f"standby {server.name}, which pgvac cannot read at present")
    if len(options) == 1:
        options.append("a standby that pgvac does not monitor")
    label = f"{feedback.label} (possibly {' or '.join(server.name for server in servers)})"
    return TracedHold(
        standby=StandbyHold(label=label, servers=servers, certain=False),
        fix=f"pgvac cannot tell which standby sends this feedback. The cause may be {', or '.join(options)}."
        " Check each before you release one on its own Blockers screen.",
    )


def _trace(
    feedback: Holder, links: Sequence[Link], standbys: Mapping[str, _Standby], pids_with_same_xid: set[int]
) -> TracedHold | None:
    """`links` are those that may lead from the holder's walsender."""

    def reports(link: Link) -> bool:
        standby = standbys.get(link.downstream.server.id)
        return standby is not None and standby.reports(feedback)

    # Where the connections cannot be told apart, the XID that each standby reports still can.
    reporting = [link for link in links if reports(link)]
    if len(links) == 1 and links[0].certain and len(links[0].sender_pids) == 1:
        server = links[0].downstream.server
        return _cause_on(standbys[server.id], feedback) if server.id in standbys else _unreadable(server)
    if len(reporting) == 1 and reporting[0].certain and len(pids_with_same_xid & {*reporting[0].sender_pids}) == 1:
        return _cause_on(standbys[reporting[0].downstream.server.id], feedback)
    possible = [link for link in links if link in reporting or link.downstream.server.id not in standbys]
    return _uncertain(feedback, possible, standbys) if possible else None


def _walsender_of(holder: Holder, snapshot: ActivitySnapshot) -> int | None:
    if holder.kind == "replication_slot":
        return next((s.active_pid for s in snapshot.slots if s.name == holder.name and not s.logical), None)
    return holder.pid if holder.kind == "standby_feedback" else None


def trace_holds(
    activity: ActivityState, links: Sequence[Link], standby_activities: Mapping[str, ActivityState]
) -> dict[str, TracedHold]:
    """`links` lead to this server's standbys. `standby_activities` are those that are up to date, by server id."""
    standbys = {
        server.id: _Standby(server, status, state.snapshot, find_holders(state))
        for server, status in ((link.downstream.server, link.downstream.endpoints.standby) for link in links)
        if status and (state := standby_activities.get(server.id))
    }
    holders = find_holders(replace(activity, traced_holds={}))
    walsenders = {holder.id: pid for holder in holders if (pid := _walsender_of(holder, activity.snapshot))}
    traces = {}
    for holder in holders:
        if pid := walsenders.get(holder.id):
            same_xid = {walsenders[other.id] for other in holders if other.id in walsenders and other.xid == holder.xid}
            if trace := _trace(holder, [link for link in links if pid in link.sender_pids], standbys, same_xid):
                traces[holder.trace_key] = trace
    return traces
