"""CRDs for the tests: those that we ship."""

import yaml

from reconcilers import crds


def shipped(name, *, status=True):
    crd = yaml.safe_load(crds.definition(name))
    if not status:
        del crd["spec"]["versions"][0]["subresources"]
    return crd
