"""Seeded sequences of changes, expiries, undos, edits in psql, closed databases, restarts and restores.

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
        # A dump creates tables by name, so the bystanders get these two's OIDs.
        pg.sql(*(f"CREATE TABLE {name} (n int) WITH (fillfactor = 90)" for name in ("x", "y", "a", "b")))
        self.bystanders = {"a": ["fillfactor=90"], "b": ["fillfactor=90"]}
        self.console = start_console().ready()
        self.open = True
        self.values = {(subject, name): None for subject in (*self.tables, SERVER) for name in NAMES}
        self.wanted_for_good = {None}
        self.claimed_at = dict.fromkeys(self.values, -1)
        """Where in the audit trail someone last asked pgvac for a lasting value."""
        self.replayed, self.due = [], set()

    def subject(self):
        return self.random.choice([*self.tables, SERVER] if self.open else [SERVER])

    def rows(self):
        return self.console.changes()[::-1]

    def pending(self):
        return [row for row in self.rows() if row["expires_at"]]

    def subject_of(self, row):
        return row["table"]["name"][0] if row["table"] else SERVER

    def on_server(self):
        file = "SELECT name, setting FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf'"
        found = {SERVER: dict(self.pg.admin(file))}
        for subject, table in self.tables.items() if self.open else ():
            found[subject] = dict(option.split("=") for option in self.pg.reloptions(table))
            assert found[subject].keys() <= {*NAMES, "fillfactor"}
            assert found[subject]["fillfactor"] == "90"
        return {key: found[key[0]].get(key[1]) if key[0] in found else value for key, value in self.values.items()}

    def claim(self, subject, values):
        self.wanted_for_good |= set(values.values())
        self.claimed_at |= {(subject, name): len(self.replayed) for name in values}

    def send(self, subject, **body):
        path = "/settings" if subject == SERVER else f"/tables/{self.table_id(subject)}/reloptions"
        self.console.http.patch(self.console.base + path, json=body).raise_for_status()

    def table_id(self, subject):
        return self.console.table(self.tables[subject])["id"]

    def new_values(self):
        return {name: str(next(self.numbers)) for name in self.random.sample(NAMES, self.random.randint(1, 2))}

    def change_for_a_while(self):
        subject, values = self.subject(), self.new_values()
        if subject != SERVER and self.random.random() < 0.3:
            selection = {"tables": [self.table_id(one) for one in self.tables]}
            self.console.post("/batches", selection=selection, set=values, expires_at=in_hours())
        else:
            self.send(subject, set=values, expires_at=in_hours())
        if subject != SERVER:
            # An expiry that reached a bystander would find its own values there.
            for table in self.bystanders:
                self.pg.sql(f"ALTER TABLE {table} SET ({', '.join(map('='.join, values.items()))})")
                self.bystanders[table] = self.pg.reloptions(table)

    def change_for_good(self):
        subject = self.subject()
        values = {
            name: self.random.choice([new, self.values[subject, name] or new])
            for name, new in self.new_values().items()
        }
        self.send(subject, set=values)
        self.claim(subject, values)

    def set_a_temporary_value_for_good(self):
        if pending := [row for row in self.pending() if self.open or not row["table"]]:
            row = self.random.choice(pending)
            values = dict([self.random.choice(sorted(row["after"].items()))])
            self.send(self.subject_of(row), set=values)
            self.claim(self.subject_of(row), values)

    def expire(self):
        if waiting := [row for row in self.pending() if row["id"] not in self.due]:
            fall_due(self.console, row := self.random.choice(waiting))
            self.due.add(row["id"])

    def keep(self):
        if pending := self.pending():
            row = self.random.choice(pending)
            self.console.http.delete(f"/changes/{row['id']}/expiry").raise_for_status()
            self.wanted_for_good |= set(row["after"].values())

    def undo(self):
        if made := [row for row in self.rows() if row["state"] == "applied"]:
            row = self.random.choice(made[-3:])
            answer = self.console.http.post(f"/changes/{row['id']}/undo")
            assert answer.status_code in (200, 409) or (row["table"] and not self.open), answer.text
            if answer.is_success and not row["expires_at"]:
                self.wanted_for_good |= set(answer.json()["after"].values())

    def edit_in_psql(self):
        subject, name = self.subject(), self.random.choice(NAMES)
        value = self.random.choice([None, str(next(self.numbers))])
        if subject == SERVER:
            edit = f"SET {name} = {value}" if value else f"RESET {name}"
            self.pg.admin(f"ALTER SYSTEM {edit}", "SELECT pg_reload_conf()")
        else:
            self.pg.sql(
                f"ALTER TABLE {self.tables[subject]} " + (f"SET ({name} = {value})" if value else f"RESET ({name})")
            )
        self.values[subject, name] = value
        self.wanted_for_good.add(value)

    def rename(self):
        if (subject := self.subject()) != SERVER:
            self.pg.sql(f"ALTER TABLE {self.tables[subject]} RENAME TO {self.tables[subject]}_")
            self.tables[subject] += "_"
            self.table_id(subject)

    def close_or_open_database(self):
        self.open = not self.open
        self.pg.admin(f"ALTER DATABASE app ALLOW_CONNECTIONS {self.open}")
        until(lambda: ("app" in {database["name"] for database in self.console.server["databases"]}) == self.open)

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
        if not self.open:
            return self.close_or_open_database()
        former_id = self.table_id("x")
        how = self.random.choice([restores.dump_and_restore, restores.drop_and_restore_database])
        # These fall due before pgvac has read the restored tables.
        pending = [row for row in self.pending() if self.random.random() < 0.5]
        self.console.stop()
        how(self.pg)
        self.console = self.start_console()
        self.await_server()
        if how is restores.dump_and_restore:
            self.values |= {(SERVER, name): None for name in NAMES}
        fall_due(self.console, *pending)
        self.due |= {row["id"] for row in pending}
        until(lambda: self.table_id("x") != former_id)
        until(lambda: self.console.http.get(f"{self.console.base}/tables/{former_id}").is_success)
        return None

    def unexplained(self):
        """The values whose time has come, and that neither wait for a later change nor are reported."""
        pending, values = self.pending(), self.on_server()
        findings = self.console.seen("findings", bool)["items"]
        reported = {finding[key] for finding in findings for key in ("change_id", "batch_id")} - {None}
        covered, left = set(), []
        for row in reversed(pending):
            subject = self.subject_of(row)
            own = {(subject, name) for name in row["after"].keys() - set(row["expiry_progress"]["ended"])}
            for key in own - covered if row["id"] in self.due else ():
                could_end = values[key] == row["after"][key[1]] and (self.open or subject == SERVER)
                if could_end or reported.isdisjoint((row["id"], row["batch_id"])):
                    left.append((key, row))
            covered |= own
        return left

    def check_the_audit_trail(self):
        """Replayed over the edits in psql, it must give exactly what the server has."""
        rows = self.rows()
        order = [row["id"] for row in rows]
        assert order[: len(self.replayed)] == self.replayed
        for row in rows[len(self.replayed) :]:
            subject = self.subject_of(row)
            if row["state"] == "applied":
                assert row["before"] == {name: self.values[subject, name] for name in row["after"]}, row
                self.values |= {(subject, name): value for name, value in row["after"].items()}
            if row["state"] == "applied" and row["actor"] == "(expiry)":
                place = order.index(row["undoes"])
                assert row["undoes"] in self.due, row
                assert row["before"].items() <= rows[place]["after"].items(), row
                assert row["after"].items() <= rows[place]["before"].items(), row
                assert all(self.claimed_at[subject, name] < place for name in row["after"]), row
        self.replayed = order
        assert self.on_server() == self.values

    def check(self):
        try:
            until(lambda: not self.unexplained() and all(row["state"] != "unconfirmed" for row in self.rows()), 90)
        except AssertionError:
            pytest.fail(f"Neither ended nor reported: {self.unexplained()}")
        self.check_the_audit_trail()
        if self.open:
            assert {table: self.pg.reloptions(table) for table in self.bystanders} == self.bystanders

    def run(self):
        rare = [self.keep, self.rename, self.restart_server, self.kill_console]
        common = [self.change_for_good, self.undo, self.edit_in_psql, self.close_or_open_database, self.restore]
        steps = [
            *rare,
            *common * 2,
            *[self.set_a_temporary_value_for_good] * 3,
            *[self.expire] * 6,
            *[self.change_for_a_while] * 8,
        ]
        for step in (self.change_for_a_while, *self.random.choices(steps, k=STEPS)):
            print(step.__name__, self.values)
            step()
            self.check()
        if not self.open:
            self.close_or_open_database()
        fall_due(self.console, *(pending := self.pending()))
        self.due |= {row["id"] for row in pending}
        self.check()
        assert set(self.values.values()) <= self.wanted_for_good


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_bystander_changes_every_expiry_ends_or_is_reported_and_the_audit_trail_is_true(new_pg, new_console, seed):
    pg = new_pg("stock")
    model = Model(pg, lambda: new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions"), seed)
    model.run()
    assert any(row["actor"] == "(expiry)" and row["state"] == "applied" for row in model.rows())
