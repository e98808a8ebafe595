"""Checks reports that are large or hostile, in text and in Markdown."""

import io
import re
from functools import cache

from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.console import Console

from reconcilers.clusters.offline.snapshot import Snapshot
from reconcilers.engine.outcomes import JobReport, Outcome, Report
from reconcilers.model.notes import AccessNote, Target
from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.model.problems import error
from reconcilers.plan.changes import Job
from reconcilers.report.markdown import render_markdown
from reconcilers.report.text import print_text
from reconcilers.sandbox.pki import issue
from tests.rig.kubermatic import SERVED, user_cluster
from tests.rig.memory import created, plan_for
from tests.rig.objects import namespace, stored


def report_of(plan, *remarks, cluster="main"):
    job = JobReport([Outcome(change, "planned") for change in plan.changes], plan.problems)
    return Report(True, {Job(cluster, "test"): job}, remarks, plan="0123", command="reconcile -c '```\n<img>'")


def changes_of(report):
    return [outcome.change for _, outcome in report.outcomes]


def text_of(report, verbose=False):
    console = Console(file=io.StringIO(), width=80, force_terminal=True, color_system=None, soft_wrap=True)
    print_text(report, console, verbose=verbose)
    return console.file.getvalue()


def root_ca(state, certificate, **settings):
    return plan_for("root-ca", {"bundles": [{"name": "ca", "sources": [{"inline": certificate}]} | settings]}, state)


def rbac(*objects):
    return plan_for("project-rbac", {}, Snapshot(map(stored, objects), SERVED))


@cache
def published():
    spaces = [namespace(f"team-{number}") for number in range(5000)]
    return spaces + created(root_ca(spaces, issue("Old Root").certificate))


def test_a_rotation_over_5000_namespaces_fits_one_screen():
    lines = text_of(report_of(root_ca(published(), issue("New Root").certificate))).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert all(words in "".join(lines) for words in ("5,000 namespaces", "Old Root", "New Root"))


def test_deletions_name_every_namespace():
    text = text_of(report_of(root_ca(published(), issue("x").certificate, namespaces={"include": []})))
    assert len(set(re.findall(r"team-\d+", text))) == 5000


def test_new_grants_are_grouped_by_source_while_a_revocation_among_them_is_spelled_out():
    clusters = [user_cluster(f"c{number}", "apollo") for number in range(200)]
    granted_before = created(rbac(user_cluster("moved", "apollo")))
    report = report_of(rbac(*clusters, user_cluster("moved", "b"), *granted_before))
    for output in (text_of(report), render_markdown(report)):
        flat = " ".join(output.split())
        assert len(output.splitlines()) < 250
        assert "create 41 objects for each of 200 Clusters: c0, c1," in flat
        assert all(change.ref.name in flat for change in changes_of(report) if change.action == "delete")
        for change in changes_of(report):
            assert all(str(note) in flat for note in change.losses)
    assert "Cut to fit" not in render_markdown(report)


def test_verbose_names_the_objects_that_an_example_stands_for():
    few = report_of(rbac(*(user_cluster(f"c{number}", "apollo") for number in range(5))))
    assert "kubermatic:cluster-c4:etcd-launcher" not in text_of(few)
    unfolded = text_of(few, verbose=True)
    assert all(change.ref.name in unfolded for change in changes_of(few))


def test_an_example_never_stands_for_a_source_that_gets_other_rights():
    alike = [user_cluster(f"c{number}", "apollo", namespace="") for number in range(5)]
    *changes, last = rbac(*alike).changes
    odd = replace(last, notes=(AccessNote(True, "Group x", ("*",), Target("secrets"), ""),))
    report = report_of(replace(rbac(), changes=(*changes, odd)))
    assert all(words in text_of(report) for words in ("each of 4 Clusters", "gains * on secrets"))


def test_a_folded_update_keeps_its_values():
    clusters = [user_cluster(f"c{number}", "apollo") for number in range(5)]
    granted = [stored(obj, labels={"authz.k8c.io/role": None}) for obj in created(rbac(*clusters))]
    odd = next(obj for obj in granted if obj["metadata"]["name"] == "kubermatic:cluster-c4:owners-apollo")
    odd["metadata"]["labels"]["authz.k8c.io/role"] = "tampered"
    text = " ".join(text_of(report_of(rbac(*clusters, *granted))).split())
    assert "for each of 4 Clusters" in text
    assert '+ metadata.labels["authz.k8c.io/role"]: "owners-apollo"' in text
    assert '~ metadata.labels["authz.k8c.io/role"]: "tampered" ->' in text


def test_markdown_is_cut_with_a_note_and_deletions_come_before_the_rest():
    clusters = [user_cluster(f"c{number}", "apollo") for number in range(40)]
    problems = (error("Conflict", f"{number} {'é' * 300}") for number in range(500))
    report = report_of(rbac(*clusters, *created(rbac(user_cluster("gone", "apollo")))), *problems)
    markdown = render_markdown(report, verbose=True)
    assert 55_000 < len(markdown.encode()) < 65_000
    assert "Cut to fit" in markdown
    assert all(change.ref.name in markdown for change in changes_of(report) if change.action == "delete")
    assert markdown.count("<details") == markdown.count("</details>") == 3


def test_nothing_from_a_cluster_breaks_out_of_markdown():
    hostile = "```\n````\n</details><img src=x> [a](http://b) @team | # \x1b[2J"
    [copy] = created(root_ca([namespace("a")], issue("x").certificate))
    state = [namespace("a"), stored(copy | {"data": {"k": hostile}})]
    problem = error("Conflict", hostile, stored(new(CONFIG_MAP, hostile, "a")))
    report = report_of(root_ca(state, issue("</details>```").certificate), problem, cluster="<b>|*x*")
    html = MarkdownIt("commonmark").enable("table").render(render_markdown(report))
    text_tags = {"h3", "p", "code", "pre", "details", "summary"}
    table_tags = {"table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", html)) == text_tags | table_tags
    assert html.count("</details>") == 2
    assert html.count("<td") == 7
    assert "\x1b" not in html
    assert "@team" not in re.sub(r"<pre>.*?</pre>", "", html, flags=re.DOTALL)
