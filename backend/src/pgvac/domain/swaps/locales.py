"""Whether the new system has a cluster's locales, and sorts text as the running one does."""

import re
from collections.abc import Iterator

from pgvac.domain.swaps.binaries import Binaries
from pgvac.domain.swaps.needs import CollationUse
from pgvac.domain.swaps.outcome import Obstacle

GENERATE_LOCALE = "Generate that locale on the new system, as with locale-gen."


def _canonical(locale: str) -> str:
    """The C library takes en_US.UTF-8 for the en_US.utf8 that it lists."""
    return re.sub(r"\.[^@]*", lambda codeset: re.sub(r"[-_]", "", codeset[0].lower()), locale)


def libc_name(locale: str, new: Binaries) -> str | None:
    """Returns the name under which the new system has this locale. C and POSIX are always there."""
    return next((name for name in ("C", "POSIX", *new.libc_locales) if _canonical(name) == _canonical(locale)), None)


def check_collation(use: CollationUse, database: str, new: Binaries) -> Iterator[Obstacle]:
    if use.provider == "libc":
        if not (name := libc_name(use.locale, new)):
            detail = f"{use.user} needs the locale {use.locale}, which the new system lacks."
            yield Obstacle("locale", detail, GENERATE_LOCALE, database)
            return
        versions = {new.libc_locales.get(name)}
    elif not new.icu_locales:
        detail = f"{use.user} needs ICU, which the new binaries lack."
        yield Obstacle("locale", detail, "Use binaries that were built with ICU.", database)
        return
    elif use.locale in new.icu_locales:
        versions = {new.icu_locales[use.locale]}
    else:
        # A locale with options, such as de-u-co-phonebk, has a version that a listed locale of its ICU also has.
        versions = set(new.icu_locales.values())
    # Indexes were built under the recorded version, so a return to that one repairs a mismatch.
    if use.version and use.version not in versions and (use.recorded_version or use.version) not in versions:
        becomes = (len(versions) == 1 and next(iter(versions))) or "another"
        yield Obstacle(
            "collation",
            f"{use.user} ({use.provider} locale {use.locale}) would go from version {use.version} to {becomes}."
            " Text may sort differently, and its indexes may then miss rows.",
            "Build on the distribution that the server runs now. Or, after the swap, rebuild those indexes and"
            " run REFRESH COLLATION VERSION.",
            database,
        )


def check_case_mapping(case_mapping: str | None, database: str, new: Binaries) -> Iterator[Obstacle]:
    if case_mapping and new.case_mapping and case_mapping != new.case_mapping:
        yield Obstacle(
            "collation",
            "In the locale C.UTF-8, the new system's lower() and upper() differ for some characters."
            " An index on such an expression, or for text search, may then miss rows.",
            "Build on the distribution that the server runs now. Or rebuild those indexes after the swap.",
            database,
        )
