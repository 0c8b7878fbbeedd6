from types import SimpleNamespace

import pytest

from pgvac.domain.problems import Reason
from pgvac.domain.swaps.builds import check_options
from pgvac.domain.swaps.huge_pages import check_huge_pages
from pgvac.domain.swaps.libraries import check_library
from pgvac.domain.swaps.locales import check_collation
from pgvac.domain.swaps.needs import CollationUse, HugePages

ALL_OPTIONS = "--with-libxml --with-lz4 --with-zstd --with-icu --with-openssl --with-gssapi --with-systemd"


def outcome(results):
    return ["unchecked" if isinstance(result, Reason) else result.kind for result in results]


@pytest.mark.parametrize(
    ("setting", "status", "available", "words"),
    [
        ("on", "on", 5, "would not start"),
        ("try", "on", 5, "ordinary memory"),
        ("try", "on", 6, None),
        ("try", "off", 0, None),
        ("on", "off", 80, "Raise vm.nr_hugepages by 1."),
        ("on", "off", 81, None),
    ],
)
def test_huge_pages_must_hold_what_the_patches_add(setting, status, available, words):
    values = {"huge_pages": setting, "huge_pages_status": status, "shared_memory_size": "150"}
    cluster, host = SimpleNamespace(values=values, settings=[]), SimpleNamespace(huge_pages=HugePages(2**21, available))
    found = [f"{each.detail} {each.hint}" for each in check_huge_pages(cluster, host, SimpleNamespace(patched=True))]
    assert [words in text for text in found] == ([True] if words else [])


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (("libc", "en_US.UTF-8", "2.41", "2.41"), []),
        (("libc", "en_US.UTF-8", "2.36", "2.36"), ["collation"]),
        (("libc", "en_US.UTF-8", "2.36", None), ["collation"]),
        (("libc", "en_US.UTF-8", "2.36", "2.41"), []),
        (("libc", "de_DE.UTF-8", "2.41", "2.41"), ["locale"]),
        (("libc", "en_US", "2.41", "2.41"), ["locale"]),
        (("libc", "POSIX", None, None), []),
        (("icu", "de-u-co-phonebk", "153.128.46", "153.128.46"), []),
        (("icu", "de-u-co-phonebk", "153.120.42", "153.120.42"), ["collation"]),
        (("icu", "de", "153.128.46", "153.128.46"), ["collation"]),
    ],
)
def test_a_locale_must_exist_and_keep_its_version(use, expected):
    new = SimpleNamespace(libc_locales={"en_US.utf8": "2.41"}, icu_locales={"de": "153.128", "sv": "153.128.46"})
    assert outcome(check_collation(CollationUse("Collation c", *use), "app", new)) == expected


@pytest.mark.parametrize(
    ("path", "search_path", "expected"),
    [
        ("$libdir/here", "$libdir", []),
        ("/new/lib/here.so", "$libdir", []),
        ("/old/lib/here.so", "$libdir", ["library"]),
        ("absent", "$libdir", ["library"]),
        ("absent", "/opt:$libdir", ["unchecked"]),
        ("/opt/here", "$libdir", ["unchecked"]),
    ],
)
def test_a_library_outside_the_described_folder_is_not_called_present(path, search_path, expected):
    host = SimpleNamespace(library_folder="/old/lib")
    cluster = SimpleNamespace(values={"dynamic_library_path": search_path}, host=host)
    new = SimpleNamespace(library_folder="/new/lib", libraries={"here": None})
    assert outcome(check_library(cluster, new, path, "function f")) == expected


@pytest.mark.parametrize(
    ("running", "configure", "jit", "expected"),
    [
        ("--with-ssl=openssl", "--with-openssl", "off", []),
        ("--with-lz4", "--with-lz4=no", "off", ["build_option"]),
        ("", ALL_OPTIONS, "off", []),
        ("", "--with-lz4", "off", ["unchecked"]),
        (ALL_OPTIONS, "", "off", ["unchecked"]),
        (ALL_OPTIONS, ALL_OPTIONS, "on", ["build_option"]),
    ],
)
def test_a_lost_build_option_counts_and_an_unknown_one_is_not_assumed(running, configure, jit, expected):
    cluster, host = SimpleNamespace(values={"jit": jit}), SimpleNamespace(configure=running, has_jit=True)
    assert outcome(check_options(cluster, host, SimpleNamespace(configure=configure, libraries={}))) == expected
