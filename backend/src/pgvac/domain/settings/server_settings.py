"""A server setting as pg_settings shows it, and what changing it with ALTER SYSTEM will do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pgvac.domain.problems import Reason
from pgvac.domain.settings.option_text import parse_real
from pgvac.domain.settings.values import Edits, decimal_text, display_text

OWN_SOURCES = ("user", "database user", "client", "session")
"""A value from one of these sources applies only to pgvac's session, and hides the value that autovacuum gets."""
SOURCES_HIDING_SERVER_VALUE = (*OWN_SOURCES, "database")
_LOW_FAILSAFE_AGE = 1_000_000_000


@dataclass(frozen=True)
class FileValues:
    """What the configuration files hold for a setting, whether or not the server has loaded it."""

    altered: str | None
    """The value in postgresql.auto.conf, which ALTER SYSTEM writes."""
    after_restart: str


@dataclass(frozen=True)
class Setting:
    """A row of pg_settings."""

    text: str
    source: str
    file: str | None
    """The file that set the value. Only a role with pg_read_all_settings can see it."""
    needs_restart: bool = False
    pending_restart: bool = False
    in_files: FileValues | None = None
    """None if pg_file_settings was not read."""

    @property
    def altered(self) -> str | None:
        """The value in force, if ALTER SYSTEM set it."""
        return self.text if (self.file or "").endswith("postgresql.auto.conf") else None

    @property
    def written_by_alter_system(self) -> str | None:
        """The value in postgresql.auto.conf. If the files were not read, this is as of the last reload."""
        return self.in_files.altered if self.in_files else self.altered

    @property
    def pending_value(self) -> str | None:
        """The different value that a restart would bring in, if the files show one."""
        if self.needs_restart and self.in_files and self.in_files.after_restart != self.text:
            return self.in_files.after_restart
        return None


Settings = Mapping[str, Setting]


def value_once_loaded(name: str, text: str | None, version_num: int) -> str | None:
    """PostgreSQL silently raises an autovacuum_work_mem that is too small."""
    minimum_kb = 64 if version_num >= 170000 else 1024
    return str(minimum_kb) if name == "autovacuum_work_mem" and text and 0 <= int(text) < minimum_kb else text


def configuration_snippet(edits: Edits) -> str:
    """Returns lines for postgresql.conf.

    Both 0.5ms and 1e-05 are syntax errors in postgresql.conf, which stop the next start. So numbers are plain decimals.
    """
    return "\n".join(_configuration_line(name, text) for name, text in edits.items())


def plain_text(text: str) -> str:
    number = parse_real(text)
    return text if number is None else decimal_text(number)


def _configuration_line(name: str, text: str | None) -> str:
    if text is None:
        return f"# remove {name}"
    plain, with_unit = plain_text(text), display_text(name, text)
    return f"{name} = {plain}" if with_unit == plain else f"{name} = {plain}  # {with_unit}"


def large_scale_factor_note(name: str, value: float) -> str:
    return f"{name} is a fraction, so {decimal_text(value)} means {value:,.0%} of the table's rows."


def side_effects(edits: Edits, settings: Settings, version_num: int) -> list[str]:
    """Describes what the change does that its author may not expect."""
    notes = [f"{name} takes effect only after a restart." for name in edits if settings[name].needs_restart]
    for name, text in edits.items():
        if text is not None:
            notes += _notes_on_value(name, text, version_num)
    return [*notes, *_notes_on_limits(edits, settings)]


def _notes_on_value(name: str, text: str, version_num: int) -> Iterator[str]:
    if (loaded := value_once_loaded(name, text, version_num)) and loaded != text:
        yield f"The server raises {name} to {display_text(name, loaded)}, which is its minimum."
    if name.endswith("scale_factor") and float(text) > 1:
        yield large_scale_factor_note(name, float(text))
    if name.endswith("failsafe_age") and int(text) < _LOW_FAILSAFE_AGE:
        yield f"With {name} this low, vacuums may skip indexes and ignore their cost-based delay far from wraparound."
    if (name, text) == ("autovacuum", "off"):
        yield "With autovacuum off, dead rows stay until a manual or an anti-wraparound vacuum removes them."


def _notes_on_limits(edits: Edits, settings: Settings) -> Iterator[str]:
    if ceiling := int(edits.get("pgvac.adaptive_cost_limit") or 0):
        names = "autovacuum_vacuum_cost_limit", "vacuum_cost_limit"
        limits = (int(edits.get(name) or settings[name].text) for name in names)
        if ceiling <= (configured := next(each for each in limits if each > 0)):
            yield f"An adaptive limit of {ceiling} does nothing, since autovacuum's cost limit is {configured} already."
    workers, limit = edits.get("autovacuum_max_workers"), settings.get("autovacuum_worker_slots")
    if workers and limit and int(workers) > int(edits.get("autovacuum_worker_slots") or limit.text):
        yield f"Only {limit.text} of the {workers} workers can run until autovacuum_worker_slots is raised."
    workers, limit = edits.get("pgvac.max_apply_workers"), settings.get("max_logical_replication_workers")
    if workers and limit and int(workers) > (usable := max(int(limit.text) - 2, 0)):
        yield (
            f"At most {usable} of the {workers} apply workers can run until max_logical_replication_workers is raised. "
            "Each subscription's leader counts against that limit, and one process is kept in reserve."
        )


def why_unchangeable(name: str, setting: Setting) -> Reason | None:
    if setting.source in ("command line", "override"):
        return Reason(f"{name} is set on the server's command line, which overrides ALTER SYSTEM.", "Change it there.")
    if setting.source in SOURCES_HIDING_SERVER_VALUE:
        return Reason(
            f"pgvac's monitoring role or its database has its own {name}, which hides the server's value.",
            "Reset it with ALTER ROLE or ALTER DATABASE first.",
        )
    return None
