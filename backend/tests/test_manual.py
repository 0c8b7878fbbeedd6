"""The manual must keep up with the code. The frontend's tests check its links."""

import re

from pgvac.domain.diagnosis.findings import RULE_IDS
from pgvac.settings import Settings
from tests.support.postgres import ROOT


def test_each_finding_has_the_section_that_its_card_links_to():
    headings = re.findall(r"^### `(\w+)`$", (ROOT / "docs/findings.md").read_text(), re.MULTILINE)
    assert sorted(headings) == sorted(RULE_IDS)


def test_each_setting_of_the_console_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    spellings = {name: (f"--{name.replace('_', '-')}", f"PGVAC_{name.upper()}") for name in Settings.model_fields}
    assert [name for name, either in spellings.items() if not any(spelling in manual for spelling in either)] == []
