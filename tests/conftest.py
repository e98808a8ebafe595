"""Control planes are started once for each test process, and emptied after each test."""

import os
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, settings

from reconcilers.config.catalog import RECONCILERS
from reconcilers.sandbox.control_plane import sandbox
from reconcilers.sandbox.pki import issue

pytest.register_assert_rewrite("tests.rig")

from tests.rig.cluster import Cluster  # noqa: E402
from tests.rig.command import Command, root_ca  # noqa: E402
from tests.rig.memory import World  # noqa: E402
from tests.rig.objects import namespace  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@contextmanager
def _started(name):
    with sandbox(name) as [plane], Cluster(plane) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_master():
    with _started("master") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_seed():
    with _started("seed") as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_master):
    yield shared_master
    shared_master.reset()


@pytest.fixture
def seed(shared_seed):
    yield shared_seed
    shared_seed.reset()


@pytest.fixture
def reconcile(request, tmp_path):
    """The installed command, logged in to the clusters that the test asks for."""
    clusters = [request.getfixturevalue(name) for name in ("cluster", "seed") if name in request.fixturenames]
    return Command(tmp_path, clusters)


@pytest.fixture
def ca(reconcile):
    """A certificate that root-ca is configured to publish as company-ca."""
    certificate = issue("Test Root").certificate
    reconcile.write("ca.pem", certificate)
    reconcile.configure(root_ca())
    return certificate


@pytest.fixture
def world(tmp_path):
    """Three namespaces in memory, of which two have the label team."""
    world = World(tmp_path)
    world.put(namespace("ops"), *(namespace(name, labels={"team": name}) for name in ("blog", "shop")))
    yield world
    RECONCILERS.load([])
