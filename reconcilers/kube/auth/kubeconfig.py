"""Finds and reads kubeconfigs as kubectl does, and gives the endpoint of one context.

lightkube's loader is not used: in a pod it ignores KUBECONFIG, and it drops impersonation silently.
Only the chosen context is validated, so a broken entry elsewhere does no harm. `users.py` reads the context's user.
"""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from reconcilers.formats.files import read_document, read_file
from reconcilers.formats.kubeconfigs import Kubeconfig, parse_kubeconfig
from reconcilers.formats.text import BadDocument, decode_text
from reconcilers.kube.auth.endpoint import Endpoint, bearer, token_in
from reconcilers.kube.auth.entries import LoadedKubeconfig, Section, current_context, find_entry, require_entry
from reconcilers.kube.auth.tls import tls_context
from reconcilers.kube.auth.users import impersonation_headers, with_credentials
from reconcilers.model.problems import BadInput

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def find_endpoint(kubeconfig: Path | None, context: str | None) -> Endpoint:
    """Looks at the given file, else $KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    if kubeconfig:
        return _context_endpoint([_load(kubeconfig)], context)
    listed, default = usual_kubeconfigs()
    candidates = listed or [default]
    existing = [path for path in candidates if os.path.exists(path)]  # noqa: PTH110 (never raises)
    if existing:
        return _context_endpoint([_load(path) for path in existing], context)
    # Whoever names a kubeconfig or a context does not mean the cluster that the job happens to run in.
    if listed:
        raise BadInput(f"KUBECONFIG names no file that exists: {', '.join(map(str, listed))}")
    if not context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _service_account_endpoint()
    raise BadInput(f"no kubeconfig: give --kubeconfig, set KUBECONFIG or create {default}; `reconcile demo` needs none")


def usual_kubeconfigs() -> tuple[list[Path], Path]:
    """Gives the files that $KUBECONFIG lists, and the default file."""
    listed = [Path(entry) for entry in os.environ.get("KUBECONFIG", "").split(os.pathsep) if entry]
    default = Path(os.path.expanduser("~/.kube/config"))  # noqa: PTH111 (Path.home fails with no home)
    return listed, default


def embedded_endpoint(
    content: bytes, origin: str, context: str | None, programs: Collection[str] | None = None
) -> Endpoint:
    """Parses the kubeconfig in a Secret, and gives its endpoint as `stored_endpoint` does."""
    try:
        kubeconfig = parse_kubeconfig(content)
    except BadDocument as fault:  # whose own words may quote a piece of the Secret
        cause = "this is not valid YAML, or is past a limit on size or nesting"
        raise BadInput(f"{origin}:{fault.line}: {cause}") from None
    except ValueError as cause:
        raise BadInput(f"{origin}: {cause}") from None
    return stored_endpoint(kubeconfig, origin, context, programs)


def stored_endpoint(
    kubeconfig: Kubeconfig, origin: str, context: str | None = None, programs: Collection[str] | None = None
) -> Endpoint:
    """Gives the endpoint in a kubeconfig that came from a cluster, and so is not trusted.

    It may name no file, and run only the programs that allowExec names. `programs` is None where there is no such key.
    """
    return _context_endpoint([LoadedKubeconfig(kubeconfig, origin, folder=None)], context, programs)


def _load(path: Path) -> LoadedKubeconfig:
    return LoadedKubeconfig(read_document(path, parse_kubeconfig), str(path), path.absolute().parent)


def _service_account_endpoint() -> Endpoint:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    token_file = SERVICE_ACCOUNT / "token"
    try:
        bearer(token_in(token_file))  # only as a check, since each request reads the file again
        authority = read_file(SERVICE_ACCOUNT / "ca.crt")
    except ValueError as cause:
        raise BadInput(f"no kubeconfig, and no service account in {SERVICE_ACCOUNT}: {cause}") from None
    namespace = ""
    with suppress(ValueError):
        namespace = decode_text(read_file(SERVICE_ACCOUNT / "namespace")).strip()
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Endpoint(server, authority, token_file=token_file, namespace=namespace)


def _context_endpoint(
    kubeconfigs: Sequence[LoadedKubeconfig], context_name: str | None, programs: Collection[str] | None = None
) -> Endpoint:
    context = require_entry(kubeconfigs, "context", context_name or current_context(kubeconfigs))
    cluster = require_entry(kubeconfigs, "cluster", context.text("cluster"))
    user_name = context.text("user")
    endpoint = _cluster_endpoint(cluster)
    is_secure = endpoint.server.startswith("https:")
    if user_name and is_secure:
        user = require_entry(kubeconfigs, "user", user_name)
    else:
        anonymous = replace(context, fields={})
        user = find_entry(kubeconfigs, "user", user_name) or anonymous

    endpoint = replace(endpoint, impersonation=impersonation_headers(user), namespace=context.text("namespace"))
    if not is_secure:
        return endpoint  # like kubectl, send no credentials in the clear
    endpoint = with_credentials(endpoint, user, cluster, programs)
    try:
        tls_context(endpoint, endpoint.credential)  # so that a bad certificate or key is found before any request
    except ValueError as cause:
        raise context.fault(str(cause)) from None
    return endpoint


def _cluster_endpoint(cluster: Section) -> Endpoint:
    """Gives an endpoint that has the way to the server, and no user yet."""
    authority = cluster.content("certificate-authority")
    insecure = cluster.flag("insecure-skip-tls-verify")
    if authority and insecure:
        raise cluster.fault("this cannot be combined with a certificate authority", "insecure-skip-tls-verify")
    server = cluster.text("server").strip()
    proxy = cluster.text("proxy-url").strip()
    is_host_and_port = "/" not in server.removesuffix("/")
    if is_host_and_port:
        server = f"http://{server}"
    server = _checked_url(server, ("https", "http"), cluster, "server")
    if proxy:
        proxy = _checked_url(proxy, ("https", "http", "socks5"), cluster, "proxy-url")
    if urlsplit(server).username is not None:
        raise cluster.fault("credentials belong under users, not in the address", "server")
    return Endpoint(server, authority, insecure, cluster.text("tls-server-name"), proxy)


def _checked_url(text: str, schemes: Sequence[str], cluster: Section, key: str) -> str:
    """Gives a URL without its query and fragment, or raises BadInput about the cluster's key."""
    with suppress(ValueError):
        url = urlsplit(text)
        is_well_formed = text.isprintable() and " " not in text and "\\" not in url.netloc
        if is_well_formed and url.scheme in schemes and url.hostname and url.port != 0:
            url.hostname.encode("idna")  # raises for a name that cannot be looked up
            return url._replace(query="", fragment="").geturl()
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise cluster.fault(f"this must be a URL that starts with {starts}", key)
