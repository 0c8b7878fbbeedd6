"""Works out the server's own settings from its databases' readings, any of which may have a value of its own."""

from collections.abc import Sequence

from pgvac.domain.settings.server_settings import SOURCES_HIDING_SERVER_VALUE, Setting
from pgvac.domain.tables.tables import Database, DatabaseReading


def current_readings(databases: Sequence[Database]) -> list[DatabaseReading]:
    """Returns them newest first. The last readings of unreadable databases count only if there is no other."""
    readings = [database.reading for database in databases if database.reading and not database.error]
    readings = readings or [database.reading for database in databases if database.reading]
    return sorted(readings, key=lambda reading: reading.at, reverse=True)


def server_settings_of(databases: Sequence[Database]) -> dict[str, Setting]:
    """A setting's source is in SOURCES_HIDING_SERVER_VALUE only if no database shows the server's value."""
    if not (readings := current_readings(databases)):
        return {}
    settings = {}
    for name, newest in readings[0].settings.items():
        candidates = (reading.settings[name] for reading in readings if name in reading.settings)
        settings[name] = next((each for each in candidates if each.source not in SOURCES_HIDING_SERVER_VALUE), newest)
    return settings


def database_values(databases: Sequence[Database], name: str) -> dict[str, str]:
    """Returns the values that ALTER DATABASE has given a setting, by the database's name."""
    return {
        database.name: setting.text
        for database in databases
        if database.reading and (setting := database.reading.settings.get(name)) and setting.source == "database"
    }
