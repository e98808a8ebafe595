import ast
import re
from pathlib import Path

from reconcilers.kube.client import WriteFailed
from reconcilers.model.problems import ClusterError
from reconcilers.model.reasons import REASONS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/troubleshooting.md").read_text()
MAKERS = {"error": 0, "warning": 0, "_error": 0, "_warning": 0, "_refuse": 1, "Problem": 1}  # the reason's place


def reasons_in_the_source():
    found = {failure.__name__ for failure in (*ClusterError.__subclasses__(), WriteFailed)}
    for file in (ROOT / "reconcilers").rglob("*.py"):
        for call in (node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call)):
            called = ast.unparse(call.func).removeprefix("self.")
            if called in MAKERS:
                reason = ast.unparse(call.args[MAKERS[called]])
                if reason not in ("reason", "type(self).__name__"):  # passed on from where it is spelled out
                    assert re.fullmatch(r"'[A-Z]\w+'", reason), f"{file}:{call.lineno}: spell the reason out"
                    found.add(reason.strip("'"))
    return found


def test_the_page_has_each_reason_in_the_source_and_no_other():
    assert set(re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE)) == reasons_in_the_source() == REASONS
