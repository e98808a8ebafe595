"""The tests keep to the layout that the architecture page describes."""

import re
from pathlib import Path

TESTS = Path(__file__).parent


def test_tests_share_code_only_through_the_rig():
    imports = re.compile(r"^\s*(?:from|import) tests\.(?!rig\b)", re.MULTILINE)
    assert [str(path) for path in TESTS.rglob("*.py") if imports.search(path.read_text())] == []
