"""The public API can never break. A name or an optional keyword may be added here, and nothing changed or removed."""

import inspect
import re
from pathlib import Path

from reconcilers import api, testing

SURFACE = """
ClusterError.problem
ClusterName
Duration
Intent
Keep(obj)
Namespaces(*, include=('*',), exclude=(), selector='')
Namespaces.chooses(self, namespace)
Obj
Patch(live, fields, *, after=())
Problem.message
Problem.reason
Problem.severity
Reconciler(*, clusters=None, interval=None)
Reconciler.manages
Reconciler.patches
Reconciler.reads
Reconciler.reconcile(self, view)
Reconciler.rights(self)
Right(kind, verbs, *, namespace='', name='', status=False, cluster=None)
Settings()
View.cluster
View.get(self, kind, name, namespace='')
View.is_namespaced(self, kind)
View.is_released(self, obj)
View.list(self, kind, *, namespace='', labels='', fields='', metadata_only=False)
View.now
View.on(self, cluster)
View.owns(self, obj)
View.preview(self, want)
Want(obj, *, source=None, after=(), ignore=(), disposable=False)
Why(obj, text)
error(reason, message, about=None)
warning(reason, message, about=None)
Result(*, changes, held, problems, objects)
Result.get(self, kind, name, namespace='')
run(reconciler, objects=(), *, cluster='default', others=None, adopt=False, now=None)
""".strip().splitlines()
PUBLIC = {name: getattr(module, name) for module in (api, testing) for name in module.__all__}


def as_it_is(line):
    path, bracket, _ = line.partition("(")
    name, _, member = path.partition(".")
    found = getattr(PUBLIC[name], member) if member else PUBLIC[name]
    if not bracket:
        return path
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(found).parameters.values()]
    return f"{path}{inspect.Signature(parameters)}"


def test_the_names_and_signatures_are_those_that_were_released():
    assert list(map(as_it_is, SURFACE)) == SURFACE
    assert {re.split(r"\W", line)[0] for line in SURFACE} == set(PUBLIC)


def test_the_base_class_takes_no_further_name_from_a_plugins_settings():
    taken = {name for name in dir(api.Reconciler) if not name.startswith("_")}
    assert taken == {"clusters", "interval", "manages", "patches", "reads", "reconcile", "rights"}


def test_the_reference_has_each_name():
    page = (Path(__file__).parents[2] / "docs/api.md").read_text()
    names = {line.partition("(")[0].rpartition(".")[2] for line in SURFACE}
    assert [name for name in names if not re.search(rf"[`\[](await )?{name}\b", page)] == []
