"""Settings and plans for root-ca, with one bundle named ca."""

from reconcilers.sandbox.pki import issue
from tests.rig.memory import created, plan_for
from tests.rig.objects import namespace

ROOT, OTHER = issue("Root"), issue("Other").certificate
SPACES = [namespace("shop", labels={"env": "prod"}), namespace("lab", labels={"env": "dev"}), namespace("kube-x")]


def bundle(*certificates, **settings):
    return {"name": "ca", "sources": [{"inline": text} for text in certificates or [ROOT.certificate]]} | settings


def plan(state, *bundles, retired=(), **options):
    return plan_for("root-ca", {"bundles": list(bundles or [bundle()]), "retired": list(retired)}, state, **options)


def published(*bundles):
    return SPACES + created(plan(SPACES, *bundles))
