"""`reconcile inventory` connects to the clusters, has `inventory/` find what is ours, and prints that."""

from reconcilers.commands.looking import pass_over, read_only
from reconcilers.inventory.taking import Inventory, take_inventory
from reconcilers.model.problems import in_order
from reconcilers.report.inventory import inventory_json, inventory_rows
from reconcilers.report.terminal import console
from reconcilers.report.text import print_rows
from reconcilers.startup.event_loop import run
from reconcilers.startup.options import Options
from reconcilers.startup.setup import Setup, prepare


def report_inventory(options: Options, form: str, *, verbose: bool) -> bool:
    """Prints the inventory, and tells whether it was taken with no error."""
    setup = prepare(options)
    inventory = run(_take_on_clusters(setup))
    if form == "json":
        print(inventory_json(inventory))
    else:
        print_rows(inventory_rows(inventory, verbose=verbose), console())
    return all(problem.severity != "error" for problem in inventory.problems)


async def _take_on_clusters(setup: Setup) -> Inventory:
    async with read_only(setup) as (setup, clusters), pass_over(clusters.clients, setup) as shared:
        inventory = await take_inventory(shared)
    return inventory._replace(problems=in_order((*setup.remarks, *inventory.problems)))
