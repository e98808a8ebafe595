"""Reads the probes and metrics of a loop."""

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from reconcilers.sandbox.processes import free_port


class Door:
    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"

    def get(self, path):
        try:
            return httpx2.get(f"http://{self.address}{path}", trust_env=False, verify=False)
        except httpx2.ConnectError:
            return httpx2.Response(599)

    def samples(self, name):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return [(s.labels, s.value) for family in families for s in family.samples if s.name == name]
