"""Draws the README's picture from a real dry run against the sandbox. Run it with `make picture`."""

import io
import subprocess
import sys
from pathlib import Path

import yaml
from rich.console import Console
from rich.text import Text

from reconcilers.sandbox import samples
from reconcilers.sandbox.control_plane import sandbox
from reconcilers.sandbox.demo_clusters import LiveClusters

COLUMNS = 112
# Rich's own template fetches a font from the web.
SVG = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, monospace; }}
{styles}</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""

with sandbox("master", "seed") as planes:
    clusters = LiveClusters(planes)

    def reconcile(*arguments: str) -> str:
        env = {"KUBECONFIG": "kubeconfig", "FORCE_COLOR": "1", "COLUMNS": str(COLUMNS)}
        return subprocess.check_output(
            [sys.executable, "-P", "-m", "cli", *arguments], cwd=clusters.folder, env=env, text=True
        )

    config = yaml.safe_load(samples.CONFIG)
    config["reconcilers"] = {name: config["reconcilers"][name] for name in ("root-ca", "mirror", "generate")}
    (clusters.folder / "config.yaml").write_text(yaml.safe_dump(config))
    reconcile("--once")
    (clusters.folder / "next-ca.pem").replace(clusters.folder / "ca.pem")
    renewed = samples.tls_secret("www", "edge")
    clusters.edit("master", renewed, {"data": renewed["data"]})
    (clusters.folder / "quota.yaml").write_text(samples.QUOTA.replace("pods: 10", "pods: 20"))
    diff = reconcile("--dry-run")

console = Console(record=True, width=COLUMNS, file=io.StringIO())
console.print(Text.assemble(("$ reconcile --dry-run\n", "bold"), Text.from_ansi(diff.rstrip())))
Path(__file__).with_name("diff.svg").write_text(console.export_svg(title="", code_format=SVG, unique_id="diff"))
