"""Makes one slip in an example's files, and checks what a run then costs. `make slips` tries every slip."""

import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from reconcilers.config.catalog import RECONCILERS
from reconcilers.model.objects import CONFIG_MAP, name_of, namespace_of, new
from reconcilers.model.ownership import marked_owner, source_of
from reconcilers.model.problems import BadInput
from tests.rig.memory import CA, World
from tests.rig.mirroring import holder, pushing
from tests.rig.objects import namespace

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLE = None if os.environ.get("SLIPS") == "all" else 25  # for each example
STAND_INS = ["cluster.yaml", "hub.yaml", "lab.yaml"]
NAMES = sorted(path.parent.name for path in EXAMPLES.glob("*/config.yaml"))

STATE = """\
apiVersion: acme.example/v1
kind: Database
metadata:
  name: db
spec:
  size: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: seed
data:
  counter: "0"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: db
"""
STATE_RULE = """\
    - name: state
      namespaces:
        selector: env in (prod,stage)
      templates: [state.yaml]
      ignore: [data.counter]
"""
STATE_KINDS = ["acme.example/v1/Database", "v1/ConfigMap", "v1/ServiceAccount"]
STATEFUL = {("Database", "db"), ("ConfigMap", "seed")}


def with_state(config):
    """Adds a rule with stateful templates to the text of a configuration."""
    if "generate:" not in config:
        config += "  generate:\n    kinds: []\n    rules:\n"
    kinds = yaml.safe_load(config)["reconcilers"]["generate"]["kinds"]
    listed = "".join(f"    - {kind}\n" for kind in dict.fromkeys([*kinds, *STATE_KINDS]))
    return re.sub(r"    kinds:.*\n(    - .*\n)*", f"    kinds:\n{listed}", config) + STATE_RULE


def cluster_objects():
    """Gives two dozen teams, and the sources that the examples name."""
    for number in range(24):
        labels = {
            "acme.example/team": f"team{number}",
            "example.com/tenant": f"team-{number}",
            "example.com/self-service": "true",
            "env": "stage" if number % 4 == 0 else "prod",
        }
        yield namespace(f"tutorial-{number}" if number < 6 else f"team-{number}", labels=labels)
    yield from map(namespace, ("default", "kube-system", "ops", "pki", "cert-manager"))
    yield from (namespace(name, labels={"env": "prod"}) for name in ("shop", "shop-stage", "billing"))
    yield from map(holder, ("ops/registry", "shop/registry", "pki/prod-signing-key", "pki/staging-signing-key"))
    yield holder("pki/wildcard")
    yield holder("cert-manager/wildcard", annotations=pushing())
    yield new(CONFIG_MAP, "root", "cert-manager", meta={"labels": {"trust": "yes"}}, data={"ca.crt": CA})


class Slip(NamedTuple):
    file: str
    sort: str
    line: str  # as it was
    text: str  # of the whole file, with the slip


def slips_in_line(line):
    """Gives each sort of slip with the line as it then is. None stands for a line that is dropped."""
    code = line.partition("#")[0]
    for index, letter in enumerate(code):
        if letter.isalpha():
            yield "letter", line[:index] + ("y" if letter == "x" else "x") + line[index + 1 :]
            yield "letter", line[:index] + line[index + 1 :]
            yield "letter", line[:index] + line[index + 1 : index + 2] + letter + line[index + 2 :]
    for value in re.finditer(r'(?<=: )("[^"]*"|\[[^\]]*\]|[^,{}]+)', code):
        yield "blank", line[: value.start()] + line[value.end() :]
    if ": {" in code:
        yield "blank", code.partition(": {")[0] + ":"
    yield "line", None
    yield "indent", "  " + line
    yield "indent", line.removeprefix("  ")


def slips_in(folder):
    for path in sorted(folder.rglob("*.yaml")):
        file = str(path.relative_to(folder))
        lines = path.read_text().splitlines()
        yield Slip(file, "empty", "", "")
        for number, line in enumerate(lines):
            for sort, slipped in slips_in_line(line):
                changed = [*lines[:number], *([] if slipped is None else [slipped]), *lines[number + 1 :]]
                if changed != lines:
                    yield Slip(file, sort, line.strip(), "\n".join(changed) + "\n")


@pytest.fixture(params=NAMES)
def settled(request, tmp_path):
    shutil.copytree(EXAMPLES / request.param, tmp_path, dirs_exist_ok=True, ignore=lambda *_: STAND_INS)
    (tmp_path / "gateway.yaml").unlink(missing_ok=True)
    config = tmp_path / "config.yaml"
    config.write_text(with_state(config.read_text()))
    (tmp_path / "state.yaml").write_text(STATE)
    RECONCILERS.load([EXAMPLES / "deployer.py"])
    world = World(tmp_path)
    world.load()
    for name in world.clusters:
        world.put(*cluster_objects(), on=name)
    assert not world.settle().failed
    yield world
    RECONCILERS.load([])


def ours(world):
    return {
        (cluster, ref): obj
        for cluster, objects in world.clusters.items()
        for ref, obj in objects.items()
        if marked_owner(obj)
    }


def sorts_of(objects):
    """Counts objects by kind and source. The copies of one source count by namespace."""
    return Counter((obj["kind"], source_of(obj), namespace_of(obj)) for obj in objects)


def run_with(slip, world, state):
    """Gives the report of a run from this state, or None if the slip is refused."""
    file = world.files.folder / slip.file
    original = file.read_text()
    file.write_text(slip.text)
    try:
        world.load()
    except BadInput:
        return None
    finally:
        file.write_text(original)
    world.clusters = {name: dict(state.get(name, {})) for name in world.config.topology.names}
    report = world.settle()
    world.clusters = state | world.clusters
    return report


def test_no_slip_deletes_state_and_only_a_renaming_reaches_far_in_silence(settled, request):
    before = ours(settled)
    state = settled.clusters
    stateful = {key for key, obj in before.items() if (obj["kind"], name_of(obj)) in STATEFUL}
    namespaces = len(settled.config.confinement.namespaces) or 27
    assert len(stateful) == len(STATEFUL) * namespaces * len(state)

    slips = list(slips_in(settled.files.folder))
    if SAMPLE:
        slips = random.Random(request.node.name).sample(slips, SAMPLE)
    outcomes = Counter()
    for slip in slips:
        report = run_with(slip, settled, state)
        if report is None:
            outcomes["refused"] += 1
            continue
        after = ours(settled)
        assert stateful <= after.keys(), slip
        lost = sorts_of(obj for key, obj in before.items() if key not in after)
        if report.failed:
            outcomes["an error"] += 1
        elif len({(source, place) for _, source, place in lost}) > 3:
            outcomes["renamed"] += 1
            made = [obj for key, obj in after.items() if key not in before]
            assert len(made) == lost.total(), slip
        else:
            outcomes["harmless"] += 1
    print(f"{len(slips)} slips: {dict(outcomes)}")
