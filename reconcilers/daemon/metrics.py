"""Prometheus metrics, made from finished reports. Series are built at each scrape, so what is gone disappears."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from reconcilers.engine.outcomes import Report
from reconcilers.model.problems import Problem
from reconcilers.model.text import printable, shorten
from reconcilers.plan.changes import Job
from reconcilers.startup.shards import Shard

_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
_JOB = ("cluster", "reconciler")
_SHARD = ("installation", "shard")  # Prometheus has a label named instance of its own


class Metrics(Collector):
    def __init__(self) -> None:
        self.ready = False
        self.leads: Callable[[], bool] = lambda: False
        self.share: Callable[[], tuple[str, Shard]] = lambda: ("default", Shard(0, 1))  # with the instance's name
        self._lock = threading.Lock()
        self._problems: dict[Job | None, Sequence[Problem]] = {}
        self._complete: dict[Job, bool] = {}
        self._requests: Counter[tuple[str, ...]] = Counter()
        self._success: dict[Job, float] = {}
        self._changes: Counter[tuple[str, ...]] = Counter()
        self._expiries: dict[tuple[str, ...], float] = {}
        self._registry = CollectorRegistry(auto_describe=False)
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._passes = Histogram(
            "reconcile_pass_duration_seconds", "How long passes take.", buckets=_BUCKETS, registry=self._registry
        )

    def count_request(self, cluster: str, method: str, code: str) -> None:
        with self._lock:
            self._requests[cluster, method, code] += 1

    def record(self, report: Report, jobs: Collection[Job], clusters: Collection[str]) -> None:
        """The series of all but these jobs and clusters go."""
        complete = {job: part.complete for job, part in report.jobs.items()}
        succeeded = [job for job in complete if complete[job]]
        with self._lock:
            self._problems = {job: self._problems.get(job, ()) for job in jobs} | report.problems_by_job
            self._complete = _of(jobs, self._complete) | complete
            self._success = _of(jobs, self._success) | dict.fromkeys(succeeded, time.time())
            self._requests = Counter({labels: n for labels, n in self._requests.items() if labels[0] in clusters})
            self._changes = Counter(_of(jobs, self._changes))
            self._changes.update((*job, o.change.action, o.result) for job, o in report.outcomes if o.result != "held")
            self._expiries = _of({*jobs} - {*succeeded}, self._expiries) | {
                (*job, e.name, printable(shorten(e.subject, 200)), e.fingerprint[:16]): e.expires.timestamp()
                for job, part in report.jobs.items()
                for e in part.expiries
            }
        for seconds in report.pass_seconds:
            self._passes.observe(seconds)
        self.ready = self.ready or bool(succeeded) or not jobs

    def record_no_run(self, problems: Sequence[Problem], *, standby: bool) -> None:
        """A standby has no jobs. In an outage their series stay, and grow old."""
        self._problems, self._complete = {None: problems}, dict.fromkeys(self._complete, False)
        if standby:
            self.record(Report(False, remarks=problems), (), {labels[0] for labels in list(self._requests)})

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            distinct = {problem for found in self._problems.values() for problem in found}
            problems = Counter((p.cluster or "", p.reconciler or "", p.severity, p.reason) for p in distinct)
            instance, shard = self.share()
            gauges: list[tuple[str, str, tuple[str, ...], Mapping[Any, float]]] = [
                ("last_success_timestamp_seconds", "When a job last ran to its end.", _JOB, self._success),
                ("job_complete", "Whether its last pass did.", _JOB, self._complete),
                ("problems", "The problems of each job's last run.", (*_JOB, "severity", "reason"), problems),
                ("leader", "Whether this process may write.", (), {(): self.leads()}),
                ("shards", "How many shards there should be.", _SHARD, {(instance, str(shard.number)): shard.total}),
                (
                    "certificate_expiry_timestamp_seconds",
                    "When a published or merged certificate expires.",
                    (*_JOB, "name", "subject", "fingerprint"),
                    self._expiries,
                ),
            ]
            counters: list[tuple[str, str, tuple[str, ...], Mapping[Any, float]]] = [
                ("changes", "Changes that were done or failed.", (*_JOB, "action", "result"), dict(self._changes)),
                ("requests", "Requests to API servers.", ("cluster", "method", "code"), dict(self._requests)),
            ]
        for family, metrics in ((GaugeMetricFamily, gauges), (CounterMetricFamily, counters)):
            for name, description, labels, samples in metrics:
                metric = family(f"reconcile_{name}", description, labels=labels)
                for values, value in samples.items():
                    metric.add_metric(values, value)
                yield metric


def _of(jobs: Collection[Job], samples: Mapping[Any, Any]) -> dict[Any, Any]:
    """The samples whose first two labels name one of these jobs."""
    known = set(jobs)
    return {labels: value for labels, value in samples.items() if labels[:2] in known}
