"""Reads the connection in one of Argo CD's cluster Secrets, by way of the kubeconfig that means the same."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from reconcilers.formats.kubeconfigs import Kubeconfig
from reconcilers.formats.text import decode_text
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.kubeconfig import stored_endpoint
from reconcilers.model.objects import Obj, data_value
from reconcilers.model.problems import BadInput

LABEL = "argocd.argoproj.io/secret-type=cluster"
_IN_CLUSTER = re.compile(r"https://kubernetes\.default\.svc(\.cluster\.local)?(:443)?/*")


class _Lax(Struct, rename=lambda name: name.replace("_", "")):
    """Go takes a key in any case, so they are read in lower case. It takes null for any value too."""


class _Tls(_Lax):
    insecure: bool = False
    server_name: str = ""
    ca_data: str = ""
    cert_data: str = ""
    key_data: str = ""


class _Exec(_Lax):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    api_version: str = ""


class _Aws(_Lax):
    cluster_name: str = ""
    role_arn: str = ""
    profile: str = ""


class _Config(_Lax):
    bearer_token: str = ""
    username: str = ""
    password: str = ""
    proxy_url: str = ""
    tls_client_config: _Tls = msgspec.field(default_factory=_Tls)
    exec_provider_config: _Exec | None = None
    aws_auth_config: _Aws | None = None


def text_in(secret: Obj, key: str) -> str:
    return decode_text(data_value(secret, key) or b"", "replace").strip()


def is_in_cluster(secret: Obj) -> bool:
    return bool(_IN_CLUSTER.fullmatch(text_in(secret, "server")))


def endpoint_of(secret: Obj, origin: str, programs: Collection[str]) -> Endpoint:
    """Raises BadInput, which quotes nothing from the Secret."""
    try:
        config = msgspec.convert(_lowered(msgspec.json.decode(text_in(secret, "config") or "{}")), _Config)
    except (msgspec.DecodeError, RecursionError) as fault:  # whose words name a place and a type, and no value
        raise BadInput(f"{origin}: config is not Argo CD's JSON: {fault}") from None
    tls, server = config.tls_client_config, text_in(secret, "server")
    cluster = {
        "server": server if "://" in server or not server else f"https://{server}",
        "proxy-url": config.proxy_url,
        "insecure-skip-tls-verify": str(tls.insecure),
        "tls-server-name": tls.server_name,
        "certificate-authority-data": tls.ca_data,
    }
    user = {"client-certificate-data": tls.cert_data, "client-key-data": tls.key_data, **_login(config)}
    entries = {"cluster": {"c": cluster}, "user": {"u": user}, "context": {"x": {"cluster": "c", "user": "u"}}}
    return stored_endpoint(Kubeconfig("x", entries), origin, programs=programs)


def _login(config: _Config) -> Obj:
    """Argo CD takes the first of these that is given."""
    if aws := config.aws_auth_config:
        options = {"--role-arn": aws.role_arn, "--profile": aws.profile}
        args = [
            "aws",
            "--cluster-name",
            aws.cluster_name,
            *(word for pair in options.items() if pair[1] for word in pair),
        ]
        return {
            "exec": {"command": "argocd-k8s-auth", "args": args, "apiVersion": "client.authentication.k8s.io/v1beta1"}
        }
    if plugin := config.exec_provider_config:
        env = [{"name": name, "value": value} for name, value in plugin.env.items()]
        return {"exec": {"command": plugin.command, "args": plugin.args, "env": env, "apiVersion": plugin.api_version}}
    return {"token": config.bearer_token, "username": config.username, "password": config.password}


def _lowered(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    given = ((key.lower(), item) for key, item in value.items() if item is not None)
    return {key: item if key == "env" else _lowered(item) for key, item in given}
