"""Runs the commands that a page shows, as a reader would type them in the checkout.

In a `console` block, a line that starts with `$ ` is a command and the lines after it are its output.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.rig.shipping import path_with_tools

ROOT = Path(__file__).parents[2]
END = "-- end of command, exit code"

VARYING = {
    r"(?<=--expect-plan )[0-9a-f]{32}\b": "<fingerprint>",  # it covers uids
    r"(?<=https://127\.0\.0\.1:)\d+": "<port>",
    r"(?<=version     )v1\.\S+": "<version>",  # KUBEBUILDER_ASSETS may name another
    r"(?<=LAST DEPLOYED: ).*": "<now>",
}


def commands_of(page, heading):
    text = (ROOT / page).read_text()
    if heading:
        text = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    shown = "".join(re.findall(r"^```console\n(.*?)^```$", text, re.DOTALL | re.MULTILINE))
    return [step.partition("\n")[::2] for step in re.split(r"^\$ ", shown, flags=re.MULTILINE)[1:]]


def run(commands, reconcile):
    """The output and exit code of each. They share one shell, so that `cd` and `$?` work."""
    shutil.copytree(ROOT / "examples", reconcile.folder / "examples", dirs_exist_ok=True)
    shutil.copytree(ROOT / "deploy", reconcile.folder / "deploy", dirs_exist_ok=True)
    script = "".join(f'{command}\ncode=$?; echo "{END} $code"; (exit $code)\n' for command in commands)
    script = script.replace("cd examples/", f"cd '{reconcile.folder}'/examples/")  # a reader may start at any of these
    options = {
        "cwd": reconcile.folder,
        "env": reconcile.env | {"PATH": path_with_tools(reconcile)},
        "text": True,
        "timeout": 300,
    }
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    printed = subprocess.run(["bash", "-o", "pipefail", "-c", script], **options, **streams).stdout
    return re.findall(rf"(.*?){END} (\d+)\n", printed, re.DOTALL)


def transcript(steps, varying):
    text = "".join(f"$ {command}\n{output}" for command, output in steps)
    for pattern, mask in varying.items():
        text = re.sub(pattern, mask, text)
    return [line.rstrip() for line in text.splitlines()]


@pytest.fixture
def follow(reconcile):
    """Checks a page, or one section of it. A command may fail only if the next one shows its exit code."""

    def follow(page, heading="", also_varying=None):
        shown, varying = commands_of(page, heading), VARYING | (also_varying or {})
        commands = [command for command, _ in shown]
        assert commands
        outputs, codes = zip(*run(commands, reconcile), strict=True)
        assert transcript(zip(commands, outputs, strict=True), varying) == transcript(shown, varying)
        steps = zip(commands, codes, [*commands[1:], ""], strict=True)
        assert [command for command, code, following in steps if code != "0" and following != "echo $?"] == []

    return follow
