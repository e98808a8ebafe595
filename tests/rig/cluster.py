"""An administrator's hands on a sandbox. It shares no code with the client under test."""

import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx2

from reconcilers.model.objects import (
    BUILT_IN,
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    NAMESPACE,
    Kind,
    name_of,
    namespace_of,
    new,
)
from reconcilers.sandbox.samples import CRD

INITIAL_NAMESPACES = {"default", "kube-node-lease", "kube-public", "kube-system"}


def wait_for(condition, seconds=60):
    """Gives the first truthy result. The limit is only there so that a failure ends."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.05)
    return result


def kind_of(obj):
    return Kind(obj["apiVersion"], obj["kind"])


def _root(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


class Cluster:
    def __init__(self, plane):
        self.plane, self.name = plane, plane.name
        self.http = self.session("admin")
        self._served = {}
        self._crds = {}
        self._initial = {}
        for kind in BUILT_IN:
            self.track(kind)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def session(self, user):
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.load_verify_locations(cadata=self.plane.authority.certificate)
        headers = {"Authorization": f"Bearer {self.plane.tokens[user]}"}
        return httpx2.Client(base_url=self.plane.url, headers=headers, verify=trust, timeout=60, trust_env=False)

    def url(self, kind, name="", namespace=""):
        if kind not in self._served:
            resources = self._call("GET", _root(kind.api_version))["resources"]
            self._served[kind] = next(r for r in resources if r["kind"] == kind.name and "/" not in r["name"])
        served = self._served[kind]
        scope = ["namespaces", namespace] if namespace and served["namespaced"] else []
        return "/".join(filter(None, [_root(kind.api_version), *scope, served["name"], quote(name, safe="")]))

    def url_of(self, obj):
        return self.url(kind_of(obj), name_of(obj), namespace_of(obj))

    def _call(self, method, url, **options):
        response = self.http.request(method, url, **options)
        assert response.is_success, response.text
        return response.json()

    def track(self, kind):
        """Has `reset` remove the objects of a kind that appear from now on."""
        if kind not in self._initial:
            self._initial[kind] = {obj["metadata"]["uid"] for obj in self.list(kind)}

    def create(self, obj):
        """Writes the status too, which a create would drop."""
        self.track(kind_of(obj))
        created = self._call("POST", self.url(kind_of(obj), namespace=namespace_of(obj)), json=obj)
        if obj.get("status") and obj["status"] != created.get("status"):
            return self.patch(created, {"status": obj["status"]}, "/status")
        return created

    def create_all(self, objects):
        objects = list(objects)
        for obj in objects:
            self.track(kind_of(obj))
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.create, objects))

    def namespace(self, name, **labels):
        return self.create(new(NAMESPACE, name, meta={"labels": labels}))

    def get(self, kind, name, namespace=""):
        response = self.http.get(self.url(kind, name, namespace))
        return None if response.status_code == 404 else response.raise_for_status().json()

    def fresh(self, obj):
        return self.get(kind_of(obj), name_of(obj), namespace_of(obj))

    def list(self, kind, **params):
        items = self._call("GET", self.url(kind), params=params)["items"]
        return [item | {"apiVersion": kind.api_version, "kind": kind.name} for item in items]

    def patch(self, obj, patch, subresource=""):
        headers = {"Content-Type": "application/merge-patch+json"}
        url = f"{self.url_of(obj)}{subresource}?fieldManager=a-colleague"
        return self._call("PATCH", url, json=patch, headers=headers)

    def pause(self, obj):
        return self.patch(obj, {"metadata": {"annotations": {"reconcile/paused": "true"}}})

    def delete(self, obj):
        self._call("DELETE", self.url_of(obj))

    def destroy(self, obj):
        """Removes an object whatever its finalizers say. No controller runs that would release them."""
        url = self.url_of(obj)
        if obj["metadata"].get("finalizers"):
            headers = {"Content-Type": "application/merge-patch+json"}
            response = self.http.patch(url, json={"metadata": {"finalizers": None}}, headers=headers)
            assert response.is_success or response.status_code == 404, response.text  # a collector may have been first
        self.http.delete(url, params={"propagationPolicy": "Background"})  # or a Job would get a finalizer
        if kind_of(obj) == NAMESPACE and (terminating := self.fresh(obj)):
            self._call("PUT", f"{url}/finalize", json=terminating | {"spec": {"finalizers": []}})

    def copies(self, name="company-ca"):
        """The data of each ConfigMap of that name, by namespace."""
        found = self.list(CONFIG_MAP, fieldSelector=f"metadata.name={name}")
        return {namespace_of(obj): obj.get("data", {}) for obj in found}

    def grant(self, *rules):
        """Gives rights to the user "limited", and waits until the authorizer knows of them."""
        self.create(new(CLUSTER_ROLE, "limited", rules=[*rules, {"nonResourceURLs": ["/granted"], "verbs": ["get"]}]))
        role, user = {"kind": "ClusterRole", "name": "limited"}, {"kind": "User", "name": "limited"}
        self.create(new(CLUSTER_ROLE_BINDING, "limited", roleRef=role, subjects=[user]))
        wait_for(lambda: self.allows({"user": "limited", "nonResourceAttributes": {"path": "/granted", "verb": "get"}}))

    def allows(self, spec):
        review = self._call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", json={"spec": spec})
        return review["status"]["allowed"]

    def serve(self, *crds):
        """Makes these the only CRDs. They stay between tests, as a new one delays creates for seconds."""
        wanted = {name_of(crd): crd for crd in crds}
        for name, crd in list(self._crds.items()):
            if wanted.get(name) != crd:
                self.delete(self._crds.pop(name))
                for kind in filter(_defined_by(crd).is_like, list(self._served)):  # in any of its versions
                    del self._served[kind]
                    self._initial.pop(kind, None)
                wait_for(lambda crd=crd: not self.fresh(crd) and not self._discovers(_defined_by(crd)))
        for name, crd in wanted.items():
            if name not in self._crds:
                self._call("POST", self.url(CRD), json=crd)
                self._crds[name] = crd
        for kind in map(_defined_by, crds):
            wait_for(lambda kind=kind: self._discovers(kind) and self.http.get(self.url(kind)).is_success)
            self.track(kind)

    def _discovers(self, kind):
        response = self.http.get(_root(kind.api_version))
        return response.is_success and any(r["kind"] == kind.name for r in response.json()["resources"])

    def collect_garbage(self):
        """Starts the real garbage collector, and waits until it is seen to work."""
        self.plane.start_controllers("garbage-collector-controller")
        self.wait_for_collector()

    def wait_for_collector(self):
        nobody = {"apiVersion": "v1", "kind": "ConfigMap", "name": "nobody", "uid": "1"}
        orphan = self.create(new(CONFIG_MAP, "orphan", "default", meta={"ownerReferences": [nobody]}))
        wait_for(lambda: not self.fresh(orphan))

    def restart(self):
        self.plane.start_apiserver()
        self.plane.wait()

    def added(self):
        """The objects that were not there at the start."""
        listed = ((obj, known) for kind, known in self._initial.items() for obj in self.list(kind))
        return [obj for obj, known in listed if obj["metadata"]["uid"] not in known and not self._lasts(obj)]

    def _lasts(self, obj):
        return _is_the_servers(obj) or (kind_of(obj) == CRD and name_of(obj) in self._crds)

    def reset(self):
        if "kube-controller-manager" in self.plane.processes:
            self.plane.kill("kube-controller-manager")
        if "kube-apiserver" not in self.plane.processes:
            self.restart()
        with ThreadPoolExecutor(8) as pool:
            added = self.added()
            list(pool.map(self.destroy, (obj for obj in added if kind_of(obj) != NAMESPACE)))
            list(pool.map(self.destroy, (obj for obj in added if kind_of(obj) == NAMESPACE)))


def _is_the_servers(obj):
    """It makes these a moment after it is ready."""
    return name_of(obj).startswith("apiserver-") or name_of(obj) in (
        "extension-apiserver-authentication",
        "kube-apiserver-legacy-service-account-token-tracking",
    )


def _defined_by(crd):
    spec = crd["spec"]
    return Kind(f"{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["kind"])
