"""Builds the workload of `reconcile manifests`: a Deployment, a StatefulSet for shards, or a CronJob.

Each of them meets the `restricted` Pod Security level.
"""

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

_LONGEST_CRON_JOB_NAME = 52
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

    @property
    def files_secret(self) -> str:
        """Names the Secret in which the user supplies keys and passwords."""
        return f"{self.name}-files"

    def loop(self) -> Obj:
        """Gives a workload whose pods keep running, and serve probes and metrics."""
        container = self._container(
            ["--listen", f":{PORT}"],
            _INDEX_IN_STATEFUL_SET,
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
        return self._object(Kind("apps/v1", "StatefulSet"), self.name, spec)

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
        return self._object(Kind("apps/v1", "Deployment"), self.name, spec)

    def cron_job(self, interval: float) -> Obj:
        """Gives a workload that runs `--once` on a schedule. A failed pod is not retried, as the next run does that."""
        template = self._pod_template(self._container(["--once"], _INDEX_IN_JOB))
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
            "schedule": schedule(interval),
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"spec": job | {"activeDeadlineSeconds": 3600, "template": template}},
        }
        name = self.name[:_LONGEST_CRON_JOB_NAME].rstrip("-")
        return self._object(Kind("batch/v1", "CronJob"), name, spec)

    @property
    def _selector(self) -> Obj:
        return {"matchLabels": self.labels}

    def _object(self, kind: Kind, name: str, spec: Obj) -> Obj:
        return new(kind, name, self.namespace, meta={"labels": self.labels}, spec=spec)

    def _pod_template(self, container: Obj) -> Obj:
        spec = {
            "serviceAccountName": self.name,
            "terminationGracePeriodSeconds": math.ceil(self.pod_config.config.timeout) + 10,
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

    def _container(self, mode_flags: Sequence[str], index_field: str, **more_fields: object) -> Obj:
        container: Obj = {
            "name": "reconcile",
            "image": self.image,
            "command": ["reconcile"],
            "args": self._arguments(mode_flags),
        }
        if variables := self._variables(index_field):
            container["env"] = variables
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

    def _arguments(self, mode_flags: Sequence[str]) -> list[str]:
        arguments = ["--config", f"{FOLDER}/{CONFIG_KEY}"]
        for name in self.plugins:
            arguments += ["--plugin", f"{PLUGINS}/{name}"]
        arguments += mode_flags
        if self.shards:
            arguments += ["--shard", f"$(SHARD)/{self.shards}"]
        return arguments

    def _variables(self, index_field: str) -> list[Obj]:
        variables: list[Obj] = []
        if self.shards:
            variables.append({"name": "SHARD", "valueFrom": {"fieldRef": {"fieldPath": index_field}}})
        if self.pod_config.config.discover:
            variables += [{"name": name, "value": value} for name, value in FLEET_ENV.items()]
        return variables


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
