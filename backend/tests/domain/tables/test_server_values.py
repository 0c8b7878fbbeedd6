from pgvac.domain.problems import Reason
from pgvac.domain.settings.server_settings import Setting
from pgvac.domain.tables.server_values import database_values, server_settings_of
from pgvac.domain.tables.tables import Database, DatabaseReading
from tests.support.values import at

NAME = "maintenance_work_mem"


def database(name, second, text, source, error=None):
    reading = DatabaseReading(at(second), 0, 0, {NAME: Setting(text, source, None)}, 8192, False)
    return Database(1, name, reading, error, 0, 0, None, 0)


def test_the_servers_value_is_the_newest_that_no_database_or_role_hides():
    databases = [
        database("old", 1, "1024", "default"),
        database("plain", 2, "2048", "configuration file"),
        database("own", 3, "4096", "database"),
        database("role", 4, "8192", "database user"),
    ]
    assert server_settings_of(databases)[NAME].text == "2048"
    assert database_values(databases, NAME) == {"own": "4096"}


def test_an_unreadable_databases_value_counts_only_if_no_database_can_be_read():
    unreadable = database("shut", 1, "1024", "default", Reason("It is shut.", None))
    assert server_settings_of([unreadable, database("own", 2, "4096", "database")])[NAME].source == "database"
    assert (server_settings_of([unreadable])[NAME].text, server_settings_of([])) == ("1024", {})
