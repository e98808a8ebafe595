"""Recognises the copies that trust-manager has made, which a bundle of the same name takes over."""

from reconcilers.toolkit.objects import Obj, labels_of, name_of

TRUST_MANAGER_LABEL = "trust.cert-manager.io/bundle"
TRUST_MANAGERS_OWNERS = ("Bundle.trust.cert-manager.io",)


def is_trust_managers(copy: Obj) -> bool:
    return labels_of(copy).get(TRUST_MANAGER_LABEL) == name_of(copy)
