"""The demo's configuration, files and objects."""

from reconcilers.core.objects import NAMESPACE, Obj, new
from reconcilers.sandbox.pki import issue

CONFIG = """\
interval: 5s
reconcilers:
  root-ca:
    bundles:
    - name: company-ca
      sources: [{file: ca.pem}]
      namespaces: {exclude: ["kube-*"]}
"""


def files() -> dict[str, str]:
    return {"config.yaml": CONFIG, "ca.pem": issue("Example Root CA", days=3650).certificate}


def objects() -> list[Obj]:
    return [new(NAMESPACE, name) for name in ("billing", "edge", "shop")]
