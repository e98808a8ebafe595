"""The example plugin as an operator for kopf, in its quickest form: it keeps no state, and so patches no Namespace."""

import asyncio
from functools import cache

import kopf
from lightkube import AsyncClient
from lightkube.models.meta_v1 import ObjectMeta, OwnerReference
from lightkube.resources.core_v1 import ServiceAccount

TEAM = {"acme.example/team": kopf.PRESENT}
SLOTS = asyncio.Semaphore(16)  # as many as our concurrency


@cache
def client():
    return AsyncClient(field_manager="deployer")


@kopf.on.login()
def log_in(**arguments):
    return kopf.login_with_kubeconfig(**arguments)


@kopf.on.startup()
def configure(settings, **_):
    settings.posting.enabled = False


@kopf.on.event("namespaces", labels=TEAM)
async def give_account(name, uid, **_):
    owner = OwnerReference(apiVersion="v1", kind="Namespace", name=name, uid=uid)
    account = ServiceAccount(metadata=ObjectMeta(name="deployer", namespace=name, ownerReferences=[owner]))
    async with SLOTS:
        await client().apply(account)
    print("served", name, flush=True)
