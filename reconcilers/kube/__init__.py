"""The way to a cluster, and the only place that knows lightkube and HTTP."""

import importlib
import os


def _import_aiohttp_quickly() -> None:
    """On import, aiohttp spends 0.1 s loading the system's roots into TLS contexts that we never use."""
    before = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    try:
        importlib.import_module("aiohttp")
    finally:
        if before is None:
            del os.environ["SSL_CERT_FILE"]
        else:
            os.environ["SSL_CERT_FILE"] = before


_import_aiohttp_quickly()
