"""PostgreSQL's names for encodings, and Python's codec for each."""

from pgvac.domain.problems import Invalid

# Python has no codec for the server encodings EUC_TW and MULE_INTERNAL.
CODECS = {
    "UTF8": "utf-8",
    "SQL_ASCII": "utf-8",
    **{f"LATIN{n}": f"iso8859-{iso}" for n, iso in enumerate((1, 2, 3, 4, 9, 10, 13, 14, 15, 16), start=1)},
    **{f"ISO_8859_{n}": f"iso8859-{n}" for n in range(5, 9)},
    **{f"WIN{n}": f"cp{n}" for n in (866, 874, *range(1250, 1259))},
    "KOI8R": "koi8-r",
    "KOI8U": "koi8-u",
    "EUC_CN": "gb2312",
    "EUC_JP": "euc_jp",
    "EUC_JIS_2004": "euc_jis_2004",
    "EUC_KR": "euc_kr",
}


def _letters_and_digits(name: str) -> str:
    return "".join(filter(str.isalnum, name)).upper()


def encoding_named(name: str) -> str:
    """Like the server, it ignores case and punctuation."""
    for known in CODECS:
        if _letters_and_digits(known) == _letters_and_digits(name):
            return known
    raise Invalid(f'"{name}" is not a server encoding that pgvac reads.', "Give one such as UTF8, LATIN1 or WIN1251.")
