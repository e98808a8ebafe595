"""`--reviewed`, from the report that is read back to what is held. In memory."""

import json

import pytest

from reconcilers.builtin.cert_merge.spec import CERT_MERGE
from reconcilers.model.objects import SECRET, new
from reconcilers.model.ownership import Claim
from reconcilers.model.problems import BadInput
from reconcilers.plan.draft import Draft
from reconcilers.plan.observed import Observed
from reconcilers.report.json import render_json
from reconcilers.report.reviewed import read_review
from reconcilers.toolkit import Want
from tests.rig.command import root_ca
from tests.rig.findings import blamed, fingerprint, results
from tests.rig.memory import team_policy
from tests.rig.objects import ACCOUNT, b64, namespace, tls_secret
from tests.rig.scenario import pair_of


def approved(world, *, less=(), encoding="utf-8"):
    report = json.loads(render_json(world.dry_run()))
    report["changes"] = [change for change in report["changes"] if change["kind"] not in less]
    return read_review(world.files.write("plan.json", json.dumps(report, indent=2).encode(encoding)))


def ids(world):
    return [outcome.id for _, outcome in world.dry_run().outcomes]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_new_namespace_is_held_and_voids_nothing(world, encoding):
    world.configure(root_ca())
    review = approved(world, encoding=encoding)
    world.put(namespace("late"))
    report = world.dry_run(review=review)
    assert (report.summary["create"], blamed(report)) == (3, [("NotReviewed", "ConfigMap late/company-ca")])
    assert not report.failed


def test_another_change_to_an_approved_object_fails_and_none_at_all_does_not(world):
    world.configure(root_ca())
    review = approved(world)
    world.configure(root_ca(labels={"slipped": "in"}))
    assert {reason for reason, _ in blamed(world.dry_run(review=review))} == {"NotReviewed", "PlanChanged"}
    world.settle()
    assert world.dry_run(review=review).problems == []


def test_an_id_covers_the_instance_and_a_bindings_covers_its_role(world):
    world.put(new(ACCOUNT, "robot", "shop", meta={"labels": {"team": "blue"}}))
    seen = []
    for verbs, instance in ((["get"], "a"), (["get", "delete"], "a"), (["get"], "b")):
        world.configure(team_policy(*verbs), instance=instance)
        seen += ids(world)
    assert len(set(seen)) == 6

    world.settle()
    world.edit("RoleBinding shop/acme:robot", None)
    assert ids(world) == seen[-1:]  # so a job that made just the role can be run again


def test_a_namespace_that_is_made_anew_changes_the_fingerprint_and_not_the_id(world):
    world.configure(root_ca())
    before = ids(world), world.dry_run().plan
    world.get("Namespace shop")["metadata"]["uid"] = "another"
    assert (ids(world) == before[0], world.dry_run().plan == before[1]) == (True, False)


def test_what_waits_for_an_unreviewed_change_is_held_too(world):
    world.put(
        new(ACCOUNT, "robot", "shop", meta={"labels": {"team": "blue"}}), tls_secret("www", "shop", pair_of("www"))
    )
    world.put(new(CERT_MERGE, "merged", "shop", spec={"secretlist": [{"name": "www"}]}))
    world.configure(team_policy() | {"cert-merge": None})
    report = world.dry_run(review=approved(world, less=("Role", "Secret")))
    assert [result for _, result in results(report).values()] == ["held"] * 4


def test_the_guard_counts_unreviewed_deletions_and_no_unreviewed_creation(world):
    def choosing(*names):
        world.configure(root_ca(namespaces={"include": list(names)}), maxDeletes=0)

    world.put(namespace("new"))
    choosing("blog", "shop", "ops")
    world.settle()
    choosing("blog", "shop")
    one_deletion = approved(world)
    choosing("blog")
    assert {result for _, result in results(world.dry_run(review=one_deletion)).values()} == {"held"}

    choosing("blog", "new")
    review = approved(world)
    assert world.dry_run(review=review).summary["delete"] == 2
    creation = {outcome.id for _, outcome in world.dry_run().outcomes if outcome.change.action == "create"}
    report = world.dry_run(review=review._replace(ids=review.ids - creation))
    assert (report.summary["delete"], "TooManyDeletes" in dict(blamed(report))) == (0, True)


def test_the_id_of_a_secret_with_no_source_cannot_confirm_a_guess():
    def id_with(password, **uids):
        draft = Draft(Observed(), Claim("default.test"))
        draft.add(Want(new(SECRET, "shared", "ops", data={"password": b64(password)}), verbatim=True))
        return fingerprint(draft.finish({name: namespace(name, uid=uid) for name, uid in uids.items()}).changes)

    assert len({id_with("a", ops="1"), id_with("b", ops="1"), id_with("a", ops="2")}) == 3
    assert id_with("a") == id_with("b")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: "", "it is empty"),
        (lambda text: text[:-20], "not a whole JSON report"),
        (lambda text: text + text, "not a whole JSON report"),
        (lambda text: "[" * 100_000, "not a whole JSON report"),
        (lambda text: '{"version": 1, "objects": [], "problems": []}', "dryRun"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version"),
        (lambda text: text.replace('"dryRun": true', '"dryRun": false'), "a real run"),
        (lambda text: text.replace('"id"', '"other"'), "no id"),
    ],
)
def test_anything_but_a_dry_runs_report_is_refused(world, damage, words):
    world.configure(root_ca())
    with pytest.raises(BadInput, match=words):
        read_review(world.files.write("plan.json", damage(render_json(world.dry_run()))))
