import re
from pathlib import Path

import pytest

from pgvac.domain.diagnosis.findings import RULE_IDS


@pytest.mark.parametrize("rule", RULE_IDS)
def test_the_rule_has_a_file_here_that_tests_its_fix(rule):
    assert re.search(r"^def test_", Path(__file__).with_name(f"test_{rule}.py").read_text(), re.MULTILINE)
