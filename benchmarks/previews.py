"""What `--base` adds to a dry run on files of 1,000 namespaces."""

import json

from benchmarks.measuring import ROUNDS, Table, bench
from benchmarks.whole_platform import configure_platform, namespaces_of_teams


def preview():
    with bench() as b:
        configure_platform(b)
        b.reconcile.write("samples.json", json.dumps({"kind": "List", "items": namespaces_of_teams()}))
        b.wait_until_idle()
        table = Table("A preview of the whole platform, on files of 1,000 namespaces")
        for _ in range(ROUNDS):
            table.add("with `--base`", b.ours("--check", "--from", "samples.json", "--base", "config.yaml"))
            table.add("a plain dry run", b.ours("--dry-run", "--from", "samples.json"))
        table.print()
