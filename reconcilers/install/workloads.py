"""Builds the workload of `reconcile manifests`: a Deployment, a StatefulSet for shards, or a CronJob.

Each of them meets the `restricted` Pod Security level. The Helm chart has templates for the same ones, and a test holds
the two together.
"""

import hashlib
import math
from collections.abc import Sequence

from msgspec import Struct

from reconcilers import __version__
from reconcilers.install.pod_config import CONFIG_KEY, PodConfig
from reconcilers.model.objects import Kind, Obj, new

DEFAULT_IMAGE = f"localhost/reconcile:{__version__}"
FOLDER = "/etc/reconcile"
PLUGINS = "/plugins"  # in the image, as whoever may edit the ConfigMap could otherwise run code with our rights
PORT = 8080
# Left alone, glibc raises this threshold, and then the TLS buffers of clusters that come and go fragment its heap.
FLEET_ENV = {"MALLOC_MMAP_THRESHOLD_": "131072"}

_DEPLOYMENT = Kind("apps/v1", "Deployment")
_STATEFUL_SET = Kind("apps/v1", "StatefulSet")
_CRON_JOB = Kind("batch/v1", "CronJob")

# Both kinds add 11 characters to their name, for a label of their pods that holds 63.
_LONGEST_NAME = 52
# A pod learns the number of its shard from one of these fields.
_INDEX_IN_STATEFUL_SET = "metadata.labels['apps.kubernetes.io/pod-index']"
_INDEX_IN_JOB = "metadata.annotations['batch.kubernetes.io/job-completion-index']"


class Workload(Struct, frozen=True):
    name: str
    namespace: str
    labels: dict[str, str]
    image: str
    pod_config: PodConfig
    shards: int | None
    plugins: Sequence[str]  # the names of their files
    schedule: str  # of a CronJob, and empty for the loop

    @property
    def kind(self) -> Kind:
        if self.schedule:
            return _CRON_JOB
        return _STATEFUL_SET if self.shards else _DEPLOYMENT

    @property
    def own_name(self) -> str:
        """Gives the name of the workload itself. The server accepts longer ones, which can then never have a pod."""
        if self.kind == _DEPLOYMENT:
            return self.name
        if self.kind == _STATEFUL_SET:
            return _shortened(self.name, _LONGEST_NAME)
        return self._name_of_cron_job()

    def _name_of_cron_job(self) -> str:
        """A pod's host name also has the number of its shard. The usual limit allows for one digit of that."""
        more_digits = len(str(self.shards - 1)) - 1 if self.shards else 0
        longest = _LONGEST_NAME - more_digits
        cut = self.name[:_LONGEST_NAME].rstrip("-")  # installed CronJobs have this name, so it stays if it can
        return cut if len(cut) <= longest else _shortened(self.name, longest)

    @property
    def grace_seconds(self) -> int:
        return math.ceil(self.pod_config.config.timeout) + 10

    @property
    def arguments(self) -> list[str]:
        arguments = ["--config", f"{FOLDER}/{CONFIG_KEY}"]
        for name in self.plugins:
            arguments += ["--plugin", f"{PLUGINS}/{name}"]
        arguments += ["--once"] if self.schedule else ["--listen", f":{PORT}"]
        if self.shards:
            arguments += ["--shard", f"$(SHARD)/{self.shards}"]
        return arguments

    @property
    def variables(self) -> list[Obj]:
        variables: list[Obj] = []
        if self.shards:
            index_field = _INDEX_IN_JOB if self.schedule else _INDEX_IN_STATEFUL_SET
            variables.append({"name": "SHARD", "valueFrom": {"fieldRef": {"fieldPath": index_field}}})
        if self.pod_config.config.discover:
            variables += [{"name": name, "value": value} for name, value in FLEET_ENV.items()]
        return variables

    @property
    def files_secret(self) -> str:
        """Names the Secret in which the user supplies keys and passwords."""
        return f"{self.name}-files"

    def manifest(self) -> Obj:
        return self._cron_job() if self.schedule else self._loop()

    def _loop(self) -> Obj:
        """Gives a workload whose pods keep running, and serve probes and metrics."""
        container = self._container(
            ports=[{"name": "metrics", "containerPort": PORT}],
            livenessProbe=_probe("/healthz"),
            readinessProbe=_probe("/readyz"),
        )
        template = self._pod_template(container)
        template["metadata"]["annotations"] = {"prometheus.io/scrape": "true", "prometheus.io/port": str(PORT)}
        return self._stateful_set(template) if self.shards else self._deployment(template)

    def _stateful_set(self, template: Obj) -> Obj:
        spec = {
            "replicas": self.shards,
            "serviceName": self.name,
            "podManagementPolicy": "Parallel",
            "selector": self._selector,
            "template": template,
        }
        return self._object(spec)

    def _deployment(self, template: Obj) -> Obj:
        strategy: Obj
        if self.pod_config.config.lease:
            replicas = 2
            # Spelled out, as a server-side apply removes only what an earlier one set, and Recreate forbids it.
            strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
            spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
            template["spec"]["topologySpreadConstraints"] = [spread | {"labelSelector": self._selector}]
        else:  # with no lease, the old and the new pod must not overlap
            replicas = 1
            strategy = {"type": "Recreate"}
        spec = {"replicas": replicas, "strategy": strategy, "selector": self._selector, "template": template}
        return self._object(spec)

    def _cron_job(self) -> Obj:
        """Gives a workload that runs `--once` on a schedule. A failed pod is not retried, as the next run does that."""
        template = self._pod_template(self._container())
        template["spec"]["restartPolicy"] = "Never"
        job: Obj
        if self.shards:
            job = {
                "completionMode": "Indexed",
                "completions": self.shards,
                "parallelism": self.shards,
                "backoffLimitPerIndex": 0,
            }
        else:
            job = {"backoffLimit": 0}
        spec = {
            "schedule": self.schedule,
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"spec": job | {"activeDeadlineSeconds": 3600, "template": template}},
        }
        return self._object(spec)

    @property
    def _selector(self) -> Obj:
        return {"matchLabels": self.labels}

    def _object(self, spec: Obj) -> Obj:
        return new(self.kind, self.own_name, self.namespace, meta={"labels": self.labels}, spec=spec)

    def _pod_template(self, container: Obj) -> Obj:
        spec = {
            "serviceAccountName": self.name,
            "terminationGracePeriodSeconds": self.grace_seconds,
            # The image has a numeric user. OpenShift picks its own, and refuses a pod that names one.
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "volumes": [self._config_volume()],
        }
        return {"metadata": {"labels": self.labels}, "spec": spec}

    def _config_volume(self) -> Obj:
        config_map = {"configMap": {"name": self.name}}
        if not self.pod_config.private:
            return {"name": "config", **config_map}
        secret = {"secret": {"name": self.files_secret, "optional": True}}
        return {"name": "config", "projected": {"sources": [config_map, secret]}}

    def _container(self, **more_fields: object) -> Obj:
        container: Obj = {
            "name": "reconcile",
            "image": self.image,
            "command": ["reconcile"],
            "args": self.arguments,
        }
        if self.variables:
            container["env"] = self.variables
        return {
            **container,
            **more_fields,
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
            # The whole folder is mounted, as the kubelet would not update a single mounted file.
            "volumeMounts": [{"name": "config", "mountPath": FOLDER, "readOnly": True}],
        }


def _shortened(name: str, longest: int) -> str:
    """A name that is too long ends in a hash, which keeps it apart from others that begin alike."""
    if len(name) <= longest:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{name[: longest - len(digest) - 1]}-{digest}"


def _probe(path: str) -> Obj:
    return {"httpGet": {"path": path, "port": PORT}, "periodSeconds": 10, "timeoutSeconds": 5}


def schedule(interval: float) -> str:
    """Gives a schedule that runs at least as often as the interval, but at most every minute and at least every day."""
    minutes = int(interval // 60)
    hours = minutes // 60
    if minutes <= 1:
        return "* * * * *"
    if minutes < 60:
        return f"*/{minutes} * * * *"
    if hours < 24:
        return f"0 */{hours} * * *"
    return "0 0 * * *"
