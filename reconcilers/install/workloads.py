"""The workload that runs reconcile. Each sort meets the `restricted` Pod Security level."""

import math
from collections.abc import Sequence

from msgspec import Struct

from reconcilers.install.pod_config import CONFIG_KEY, PodConfig
from reconcilers.model.objects import Kind, Obj, new

FOLDER = "/etc/reconcile"
PLUGINS = "/plugins"  # in the image. In the ConfigMap, whoever may edit that could run code with our rights.
PORT = 8080
# By itself glibc raises this, and then the TLS buffers of clusters that come and go fragment its heap.
FLEET_ENV = {"MALLOC_MMAP_THRESHOLD_": "131072"}


class Workload(Struct, frozen=True):
    name: str
    namespace: str
    labels: dict[str, str]
    image: str
    pod_config: PodConfig
    shards: int | None
    plugins: Sequence[str]  # the names of their files

    def loop(self) -> Obj:
        probe = {"periodSeconds": 10, "timeoutSeconds": 5}
        template = self._pod(
            ["--listen", f":{PORT}"],
            "metadata.labels['apps.kubernetes.io/pod-index']",
            ports=[{"name": "metrics", "containerPort": PORT}],
            livenessProbe={"httpGet": {"path": "/healthz", "port": PORT}, **probe},
            readinessProbe={"httpGet": {"path": "/readyz", "port": PORT}, **probe},
        )
        template["metadata"]["annotations"] = {"prometheus.io/scrape": "true", "prometheus.io/port": str(PORT)}
        selector = {"matchLabels": self.labels}
        spec: Obj
        if self.shards:
            spec = {"replicas": self.shards, "serviceName": self.name, "podManagementPolicy": "Parallel"}
        elif self.pod_config.config.lease:
            spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
            template["spec"]["topologySpreadConstraints"] = [spread | {"labelSelector": selector}]
            # Spelled out, as a server-side apply removes only what an earlier one set, and Recreate forbids it.
            rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
            spec = {"replicas": 2, "strategy": rolling}
        else:  # with no lease, the old and the new pod must not overlap
            spec = {"replicas": 1, "strategy": {"type": "Recreate"}}
        kind = Kind("apps/v1", "StatefulSet" if self.shards else "Deployment")
        return self._object(kind, self.name, spec | {"selector": selector, "template": template})

    def cron_job(self, interval: float) -> Obj:
        template = self._pod(["--once"], "metadata.annotations['batch.kubernetes.io/job-completion-index']")
        template["spec"]["restartPolicy"] = "Never"
        job: Obj = {"backoffLimit": 0}  # the next one on the schedule is the retry
        if self.shards:
            job = {"completionMode": "Indexed", "completions": self.shards, "parallelism": self.shards}
            job["backoffLimitPerIndex"] = 0
        spec = {
            "schedule": schedule(interval),
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"spec": job | {"activeDeadlineSeconds": 3600, "template": template}},
        }
        return self._object(Kind("batch/v1", "CronJob"), self.name[:52].rstrip("-"), spec)

    def _object(self, kind: Kind, name: str, spec: Obj) -> Obj:
        return new(kind, name, self.namespace, meta={"labels": self.labels}, spec=spec)

    def _pod(self, arguments: list[str], index_field: str, **more: object) -> Obj:
        arguments = [*(word for name in self.plugins for word in ("--plugin", f"{PLUGINS}/{name}")), *arguments]
        env: list[Obj] = []
        if self.shards:
            arguments = [*arguments, "--shard", f"$(SHARD)/{self.shards}"]
            env.append({"name": "SHARD", "valueFrom": {"fieldRef": {"fieldPath": index_field}}})
        if self.pod_config.config.discover:
            env += ({"name": name, "value": value} for name, value in FLEET_ENV.items())
        container = {
            "name": "reconcile",
            "image": self.image,
            "command": ["reconcile"],
            "args": ["--config", f"{FOLDER}/{CONFIG_KEY}", *arguments],
            **({"env": env} if env else {}),
            **more,
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
            # The whole folder, as the kubelet would not update a single mounted file.
            "volumeMounts": [{"name": "config", "mountPath": FOLDER, "readOnly": True}],
        }
        volume: Obj = {"configMap": {"name": self.name}}
        if self.pod_config.private:
            volume = {"projected": {"sources": [volume, {"secret": {"name": f"{self.name}-files", "optional": True}}]}}
        spec = {
            "serviceAccountName": self.name,
            "terminationGracePeriodSeconds": math.ceil(self.pod_config.config.timeout) + 10,
            # The image has a numeric user. OpenShift picks its own, and refuses a pod that names one.
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "volumes": [{"name": "config", **volume}],
        }
        return {"metadata": {"labels": self.labels}, "spec": spec}


def schedule(interval: float) -> str:
    """At least as often as the interval, but at most every minute and at least every day."""
    minutes = int(interval // 60)
    if minutes < 60:
        return f"*/{minutes} * * * *" if minutes > 1 else "* * * * *"
    return f"0 */{minutes // 60} * * *" if minutes < 24 * 60 else "0 0 * * *"
