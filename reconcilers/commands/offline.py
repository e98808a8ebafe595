"""A dry run with `--from` reads files in place of the clusters, and sends no request."""

from msgspec.structs import replace

from reconcilers.clusters.offline.files import clusters_without_secrets, not_in_files, read_dumps, snapshots_for
from reconcilers.commands.base import settle_base
from reconcilers.engine.outcomes import Report
from reconcilers.engine.previews import preview
from reconcilers.inventory.strays import all_strays
from reconcilers.kube.gate import Gate
from reconcilers.model.problems import BadInput, Problem
from reconcilers.startup.setup import Setup


async def preview_on_files(setup: Setup) -> Report:
    objects = read_dumps(setup.options.dumps, setup.config.topology)
    without_secrets = clusters_without_secrets(objects)  # in the files themselves, whatever the base goes on to make
    about_the_base: list[Problem] = []
    if setup.base:
        objects, about_the_base = await settle_base(setup.base, objects, setup.config, without_secrets)

    snapshots = snapshots_for(objects, setup.config, setup.jobs)
    scope = setup.scope._replace(without_secrets=without_secrets)
    report = await preview(scope, Gate(dry_run=True), snapshots)
    strays = await all_strays(scope, snapshots)
    with_stand_ins = {job for job, part in report.jobs.items() if any(problem.of_stand_in for problem in part.problems)}
    lacking = not_in_files(snapshots, setup.config, setup.jobs, with_stand_ins)
    report = replace(report, remarks=[*setup.unmatched, *report.remarks, *strays, *lacking, *about_the_base])

    if with_stand_ins and setup.options.expect_plan:
        raise BadInput("--expect-plan: the files have no Secrets, and a diff with stand-ins has no fingerprint")
    if with_stand_ins or setup.base:  # no cluster is in this state, so the plan must approve nothing
        return replace(report, plan=None)
    return report
