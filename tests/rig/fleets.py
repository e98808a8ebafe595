"""Clusters as Argo CD, Cluster API and Kubermatic register them."""

import json

import yaml

from reconcilers.config.discovery import SEED
from reconcilers.model.objects import SECRET, new
from reconcilers.sandbox.control_plane import kubeconfig
from tests.rig.objects import b64

ARGO = {"argoCD": {"namespace": "default"}}


def secret(name, labels, /, **data):
    return new(SECRET, name, "default", meta={"labels": labels}, data={key: b64(text) for key, text in data.items()})


def argo(name, target, labels=None, /, config=None, **keys):
    """`config` takes the place of the token. As text, it is the whole key."""
    if not isinstance(config, str):
        trust = {"tlsClientConfig": {"caData": b64(target.plane.authority.certificate)}}
        config = json.dumps(trust | (config or {"bearerToken": target.plane.tokens["reconcile"]}))
    labels = {"argocd.argoproj.io/secret-type": "cluster", **(labels or {})}
    return secret(name, labels, **{"server": target.plane.url, "config": config} | keys)


def kubeconfig_of(target, server=None, **user):
    config = kubeconfig([target.plane], "reconcile")
    config["clusters"][0]["cluster"]["server"] = server or target.plane.url
    config["users"][0]["user"] = user or config["users"][0]["user"]
    return yaml.safe_dump(config)


def seed_objects(name, target, **labels):
    access = secret(f"access-{name}", {}, kubeconfig=kubeconfig_of(target))
    return [
        access,
        new(SEED, name, "default", meta={"labels": labels}, spec={"kubeconfig": {"name": f"access-{name}"}}),
    ]
