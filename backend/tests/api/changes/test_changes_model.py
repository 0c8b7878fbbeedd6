"""Runs seeded sequences of changes, expiries, undos, edits in psql, closed databases, restarts and restores.

The model knows no rule of expiry. It knows what the server has, who asked for which value, and what was promised.
PGVAC_TEST_SEEDS="7 8" runs other sequences.
"""

import itertools
import os
import random
import signal
from datetime import datetime

import pytest

from tests.support import restores
from tests.support.expiries import fall_due, in_hours
from tests.support.waiting import until

NAMES = "autovacuum_vacuum_threshold", "autovacuum_analyze_threshold"
SERVER = "the server"
STEPS = 30
SEEDS = [int(seed) for seed in os.environ.get("PGVAC_TEST_SEEDS", "1 2 3").split()]


class Model:
    def __init__(self, pg, start_console, seed):
        self.pg, self.start_console, self.random = pg, start_console, random.Random(seed)
        self.numbers = itertools.count(1000)
        self.tables = {"x": "x", "y": "y"}
        # A restore creates tables in the order of their names, so the bystanders a and b get the OIDs of x and y.
        pg.sql(*(f"CREATE TABLE {name} (n int) WITH (fillfactor = 90)" for name in ("x", "y", "a", "b")))
        self.bystanders = {"a": ["fillfactor=90"], "b": ["fillfactor=90"]}
        self.console = start_console().ready()
        self.database_is_open = True
        self.values = {(target, name): None for target in (*self.tables, SERVER) for name in NAMES}
        self.permanent_values = {None}
        self.made_permanent_at = dict.fromkeys(self.values, -1)
        """The position in the audit trail at which someone last asked pgvac for a permanent value."""
        self.replayed, self.due = [], set()

    def target(self):
        return self.random.choice([*self.tables, SERVER] if self.database_is_open else [SERVER])

    def rows(self):
        return self.console.changes()[::-1]

    def pending(self):
        return [row for row in self.rows() if row["expires_at"]]

    def target_of(self, row):
        return row["table"]["name"][0] if row["table"] else SERVER

    def on_server(self):
        file = "SELECT name, setting FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf'"
        values = {SERVER: dict(self.pg.admin(file))}
        for target, table in self.tables.items() if self.database_is_open else ():
            values[target] = dict(option.split("=") for option in self.pg.reloptions(table))
            assert values[target].keys() <= {*NAMES, "fillfactor"}
            assert values[target]["fillfactor"] == "90"
        return {key: values[key[0]].get(key[1]) if key[0] in values else value for key, value in self.values.items()}

    def record_permanent(self, target, values):
        self.permanent_values |= set(values.values())
        self.made_permanent_at |= {(target, name): len(self.replayed) for name in values}

    def send(self, target, **body):
        path = "/settings" if target == SERVER else f"/tables/{self.table_id(target)}/reloptions"
        self.console.http.patch(self.console.base + path, json=body).raise_for_status()

    def table_id(self, target):
        return self.console.table(self.tables[target])["id"]

    def new_values(self):
        return {name: str(next(self.numbers)) for name in self.random.sample(NAMES, self.random.randint(1, 2))}

    def change_temporarily(self):
        target, values = self.target(), self.new_values()
        if target != SERVER and self.random.random() < 0.3:
            selection = {"tables": [self.table_id(table) for table in self.tables]}
            self.console.post("/batches", selection=selection, set=values, expires_at=in_hours())
        else:
            self.send(target, set=values, expires_at=in_hours())
        if target != SERVER:
            # An expiry that reached a bystander would find its own values there.
            for table in self.bystanders:
                self.pg.sql(f"ALTER TABLE {table} SET ({', '.join(map('='.join, values.items()))})")
                self.bystanders[table] = self.pg.reloptions(table)

    def change_permanently(self):
        target = self.target()
        values = {
            name: self.random.choice([new, self.values[target, name] or new]) for name, new in self.new_values().items()
        }
        self.send(target, set=values)
        self.record_permanent(target, values)

    def make_a_temporary_value_permanent(self):
        if pending := [row for row in self.pending() if self.database_is_open or not row["table"]]:
            row = self.random.choice(pending)
            values = dict([self.random.choice(sorted(row["after"].items()))])
            self.send(self.target_of(row), set=values)
            self.record_permanent(self.target_of(row), values)

    def expire(self):
        if waiting := [row for row in self.pending() if row["id"] not in self.due]:
            fall_due(self.console, row := self.random.choice(waiting))
            self.due.add(row["id"])

    def keep(self):
        if pending := self.pending():
            row = self.random.choice(pending)
            self.console.http.delete(f"/changes/{row['id']}/expiry").raise_for_status()
            self.permanent_values |= set(row["after"].values())

    def undo(self):
        if made := [row for row in self.rows() if row["state"] == "applied"]:
            row = self.random.choice(made[-3:])
            response = self.console.http.post(f"/changes/{row['id']}/undo")
            assert response.status_code in (200, 409) or (row["table"] and not self.database_is_open), response.text
            if response.is_success and not row["expires_at"]:
                self.permanent_values |= set(response.json()["after"].values())

    def edit_in_psql(self):
        target, name = self.target(), self.random.choice(NAMES)
        value = self.random.choice([None, str(next(self.numbers))])
        if target == SERVER:
            edit = f"SET {name} = {value}" if value else f"RESET {name}"
            self.pg.admin(f"ALTER SYSTEM {edit}", "SELECT pg_reload_conf()")
        else:
            self.pg.sql(
                f"ALTER TABLE {self.tables[target]} " + (f"SET ({name} = {value})" if value else f"RESET ({name})")
            )
        self.values[target, name] = value
        self.permanent_values.add(value)

    def rename(self):
        if (target := self.target()) != SERVER:
            self.pg.sql(f"ALTER TABLE {self.tables[target]} RENAME TO {self.tables[target]}_")
            self.tables[target] += "_"
            self.table_id(target)

    def close_or_open_database(self):
        self.database_is_open = not self.database_is_open
        self.pg.admin(f"ALTER DATABASE app ALLOW_CONNECTIONS {self.database_is_open}")
        until(
            lambda: (
                ("app" in {database["name"] for database in self.console.server["databases"]}) == self.database_is_open
            )
        )

    def await_server(self):
        started_at = self.pg.value("SELECT pg_postmaster_start_time()", "postgres")
        until(
            lambda: (
                (server := self.console.server)["state"] == "up"
                and datetime.fromisoformat(server["capabilities"]["started_at"]) == started_at
            )
        )

    def restart_server(self):
        self.pg.stop(crash=self.random.random() < 0.5)
        self.pg.start()
        self.await_server()

    def kill_console(self):
        self.console.stop(signal.SIGKILL)
        self.console = self.start_console()
        self.await_server()

    def restore(self):
        if not self.database_is_open:
            return self.close_or_open_database()
        former_id = self.table_id("x")
        restore = self.random.choice([restores.dump_and_restore, restores.drop_and_restore_database])
        # These fall due before pgvac has read the restored tables.
        pending = [row for row in self.pending() if self.random.random() < 0.5]
        self.console.stop()
        restore(self.pg)
        self.console = self.start_console()
        self.await_server()
        if restore is restores.dump_and_restore:
            self.values |= {(SERVER, name): None for name in NAMES}
        fall_due(self.console, *pending)
        self.due |= {row["id"] for row in pending}
        until(lambda: self.table_id("x") != former_id)
        until(lambda: self.console.http.get(f"{self.console.base}/tables/{former_id}").is_success)
        return None

    def unexplained(self):
        """Returns the values whose time has come, and that neither wait for a later change nor are reported."""
        pending, values = self.pending(), self.on_server()
        findings = self.console.wait_for("findings", bool)["items"]
        reported = {finding[key] for finding in findings for key in ("change_id", "batch_id")} - {None}
        covered, unexplained = set(), []
        for row in reversed(pending):
            target = self.target_of(row)
            keys = {(target, name) for name in row["after"].keys() - set(row["expiry_progress"]["ended"])}
            for key in keys - covered if row["id"] in self.due else ():
                could_end = values[key] == row["after"][key[1]] and (self.database_is_open or target == SERVER)
                if could_end or reported.isdisjoint((row["id"], row["batch_id"])):
                    unexplained.append((key, row))
            covered |= keys
        return unexplained

    def check_the_audit_trail(self):
        """The audit trail, replayed over the edits made in psql, must give exactly what the server has."""
        rows = self.rows()
        row_ids = [row["id"] for row in rows]
        assert row_ids[: len(self.replayed)] == self.replayed
        for row in rows[len(self.replayed) :]:
            target = self.target_of(row)
            if row["state"] == "applied":
                assert row["before"] == {name: self.values[target, name] for name in row["after"]}, row
                self.values |= {(target, name): value for name, value in row["after"].items()}
            if row["state"] == "applied" and row["actor"] == "(expiry)":
                position = row_ids.index(row["undoes"])
                assert row["undoes"] in self.due, row
                assert row["before"].items() <= rows[position]["after"].items(), row
                assert row["after"].items() <= rows[position]["before"].items(), row
                assert all(self.made_permanent_at[target, name] < position for name in row["after"]), row
        self.replayed = row_ids
        assert self.on_server() == self.values

    def check(self):
        try:
            until(lambda: not self.unexplained() and all(row["state"] != "unconfirmed" for row in self.rows()), 90)
        except AssertionError:
            pytest.fail(f"Neither ended nor reported: {self.unexplained()}")
        self.check_the_audit_trail()
        if self.database_is_open:
            assert {table: self.pg.reloptions(table) for table in self.bystanders} == self.bystanders

    def run(self):
        rare = [self.keep, self.rename, self.restart_server, self.kill_console]
        common = [self.change_permanently, self.undo, self.edit_in_psql, self.close_or_open_database, self.restore]
        steps = [
            *rare,
            *common * 2,
            *[self.make_a_temporary_value_permanent] * 3,
            *[self.expire] * 6,
            *[self.change_temporarily] * 8,
        ]
        for step in (self.change_temporarily, *self.random.choices(steps, k=STEPS)):
            print(step.__name__, self.values)
            step()
            self.check()
        if not self.database_is_open:
            self.close_or_open_database()
        fall_due(self.console, *(pending := self.pending()))
        self.due |= {row["id"] for row in pending}
        self.check()
        assert set(self.values.values()) <= self.permanent_values


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_bystander_changes_every_expiry_ends_or_is_reported_and_the_audit_trail_is_true(new_pg, new_console, seed):
    pg = new_pg("stock")
    model = Model(pg, lambda: new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions"), seed)
    model.run()
    assert any(row["actor"] == "(expiry)" and row["state"] == "applied" for row in model.rows())
