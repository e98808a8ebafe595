"""Finds and reads kubeconfigs as kubectl does, and gives the endpoint of one context.

lightkube's loader is not used: in a pod it ignores KUBECONFIG, and it drops impersonation silently.
Only the chosen context is validated, so a broken entry elsewhere does no harm.
"""

import base64
import json
import math
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from reconcilers.formats.files import read_document, read_file
from reconcilers.formats.kubeconfigs import Kubeconfig, parse_kubeconfig
from reconcilers.formats.kubectl_yaml import typed
from reconcilers.formats.text import BadDocument, decode_text
from reconcilers.kube.auth.endpoint import Credential, Endpoint, Plugin, bearer, token_in
from reconcilers.kube.auth.entries import Entry, Source, find_entry, require_entry
from reconcilers.kube.auth.tls import tls_context
from reconcilers.model.problems import BadInput

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
PLUGIN_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")


def find_endpoint(kubeconfig: Path | None, context: str | None) -> Endpoint:
    """Looks at the given file, else $KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    if kubeconfig:
        return _endpoint([_file(kubeconfig)], context)
    listed, default = usual_kubeconfigs()
    if found := [path for path in listed or [default] if os.path.exists(path)]:  # noqa: PTH110 (never raises)
        return _endpoint([_file(path) for path in found], context)
    # Whoever names a kubeconfig or a context does not mean the cluster that the job happens to run in.
    if listed:
        raise BadInput(f"KUBECONFIG names no file that exists: {', '.join(map(str, listed))}")
    if not context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _in_cluster()
    raise BadInput(f"no kubeconfig: give --kubeconfig, set KUBECONFIG or create {default}; `reconcile demo` needs none")


def usual_kubeconfigs() -> tuple[list[Path], Path]:
    """Those in $KUBECONFIG, and the default."""
    listed = [Path(entry) for entry in os.environ.get("KUBECONFIG", "").split(os.pathsep) if entry]
    return listed, Path(os.path.expanduser("~/.kube/config"))  # noqa: PTH111 (Path.home fails with no home)


def embedded_endpoint(
    content: bytes, origin: str, context: str | None, programs: Collection[str] | None = None
) -> Endpoint:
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
    """For a kubeconfig that came from a cluster. It may read no file, and run only these programs."""
    return _endpoint([Source(kubeconfig, origin, None)], context, programs)


def _file(path: Path) -> Source:
    return Source(read_document(path, parse_kubeconfig), str(path), path.absolute().parent)


def _in_cluster() -> Endpoint:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    try:
        bearer(token_in(SERVICE_ACCOUNT / "token"))
        authority = read_file(SERVICE_ACCOUNT / "ca.crt")
    except ValueError as cause:
        raise BadInput(f"no kubeconfig, and no service account in {SERVICE_ACCOUNT}: {cause}") from None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    endpoint = Endpoint(server, authority, token_file=SERVICE_ACCOUNT / "token")
    with suppress(ValueError):
        endpoint = replace(endpoint, namespace=decode_text(read_file(SERVICE_ACCOUNT / "namespace")).strip())
    return endpoint


def _endpoint(sources: Sequence[Source], context_name: str | None, programs: Collection[str] | None = None) -> Endpoint:
    name = context_name or next(filter(None, (source.current_context for source in sources)), "")
    context = require_entry(sources, "context", name)
    cluster, user_name = require_entry(sources, "cluster", context.text("cluster")), context.text("user")
    endpoint = _cluster(cluster)
    secure = endpoint.server.startswith("https:")
    look_up = require_entry if user_name and secure else find_entry
    user = look_up(sources, "user", user_name) or replace(context, fields={})

    endpoint = replace(endpoint, impersonation=tuple(_impersonation(user)), namespace=context.text("namespace"))
    if not secure:
        return endpoint  # like kubectl, send no credentials in the clear
    endpoint = _with_credentials(endpoint, user, cluster, programs)
    try:
        tls_context(endpoint, endpoint.credential)
    except ValueError as cause:
        raise context.fault(str(cause)) from None
    return endpoint


def _cluster(cluster: Entry) -> Endpoint:
    authority, insecure = cluster.content("certificate-authority"), cluster.flag("insecure-skip-tls-verify")
    if authority and insecure:
        raise cluster.fault("this cannot be combined with a certificate authority", "insecure-skip-tls-verify")
    server, proxy = cluster.text("server").strip(), cluster.text("proxy-url").strip()
    bare = "/" not in server.removesuffix("/")  # a host and a port, which is plain HTTP
    server = _url(f"http://{server}" if bare else server, ("https", "http"), cluster, "server")
    proxy = proxy and _url(proxy, ("https", "http", "socks5"), cluster, "proxy-url")
    if urlsplit(server).username is not None:
        raise cluster.fault("credentials belong under users, not in the address", "server")
    return Endpoint(server, authority, insecure, cluster.text("tls-server-name"), proxy)


def _url(text: str, schemes: Sequence[str], cluster: Entry, key: str) -> str:
    try:
        url = urlsplit(text)
        well_formed = text.isprintable() and " " not in text and "\\" not in url.netloc
        if well_formed and url.scheme in schemes and url.hostname and url.port != 0:
            url.hostname.encode("idna")
            return url._replace(query="", fragment="").geturl()
    except ValueError:
        pass
    raise cluster.fault(f"this must be a URL that starts with {' or '.join(f'{s}://' for s in schemes)}", key)


def _impersonation(user: Entry) -> Iterator[tuple[str, str]]:
    extras = user.child("as-user-extra")
    headers = [
        *(("Impersonate-Uid", uid) for uid in [user.text("as-uid")] if uid),
        *(("Impersonate-Group", group) for group in user.texts("as-groups")),
        *((f"Impersonate-Extra-{quote(key, safe='')}", v) for key in extras.fields for v in extras.texts(key)),
    ]
    if name := user.text("as"):
        headers.insert(0, ("Impersonate-User", name))
    elif headers:
        raise user.fault("as-groups, as-uid and as-user-extra need a user to impersonate: add the key as")
    for header, value in headers:
        if not value.isprintable():
            raise user.fault("a name to impersonate holds a control character")
        yield header, value.strip()


def _with_credentials(endpoint: Endpoint, user: Entry, cluster: Entry, programs: Collection[str] | None) -> Endpoint:
    certificate = user.content("client-certificate")
    key = user.content("client-key") if certificate else b""
    if certificate and not key:
        raise user.fault("a client certificate and a client key must be given together")
    token_file, id_token = user.path("tokenFile"), _id_token(user.child("auth-provider"))
    try:
        # A token file's content is left out, so that its rotation does not make this another endpoint.
        authorization, expires = bearer(user.text("token")), math.inf
        has_token = authorization or bearer(decode_text(user.file("tokenFile")))
        if user.text("username") and not has_token:
            pair = f"{user.text('username')}:{user.text('password')}"
            authorization = f"Basic {base64.b64encode(pair.encode()).decode()}"
        elif id_token and not has_token:
            authorization, expires = bearer(id_token), _expiry(id_token)
    except ValueError as cause:
        raise user.fault(str(cause)) from None
    plugin = _plugin(user.child("exec"), endpoint, cluster, programs) if user.child("exec").fields else None
    credential = Credential(authorization, certificate, key, expires)
    is_enough = has_token or authorization or certificate
    return replace(endpoint, credential=credential, token_file=token_file, plugin=None if is_enough else plugin)


def _id_token(provider: Entry) -> str:
    """It is never refreshed here: that would spend the refresh token, which only kubectl writes back."""
    if not provider.fields:
        return ""
    if provider.text("name") != "oidc":
        raise provider.fault("only oidc is supported: use an exec plugin")
    if not (token := provider.child("config").text("id-token")):
        raise provider.fault("it has no id-token: run kubectl once to get one, or use an exec plugin")
    return token


def _expiry(id_token: str) -> float:
    with suppress(ValueError, LookupError, TypeError, OverflowError, RecursionError):  # then the server is the judge
        return float(json.loads(base64.urlsafe_b64decode(id_token.split(".")[1] + "=="))["exp"])
    return math.inf


def _plugin(entry: Entry, endpoint: Endpoint, cluster: Entry, programs: Collection[str] | None) -> Plugin:
    version, command = entry.text("apiVersion"), _command(entry, programs)
    mode = entry.text("interactiveMode") or "IfAvailable"
    if version not in PLUGIN_VERSIONS:
        raise entry.fault(f"this must be {' or '.join(PLUGIN_VERSIONS)}", "apiVersion")
    if mode not in ("Never", "IfAvailable", "Always"):
        raise entry.fault("this must be Never, IfAvailable or Always", "interactiveMode")
    if not command:
        raise entry.fault("the exec plugin has no command")
    return Plugin(
        version,
        command,
        tuple(entry.texts("args")),
        tuple((variable.text("name"), variable.text("value")) for variable in entry.children("env")),
        mode if entry.folder else "Never",
        entry.text("installHint") if entry.folder else "",
        _cluster_info(endpoint, cluster) if entry.flag("provideClusterInfo") else "",
    )


def _command(entry: Entry, programs: Collection[str] | None) -> str:
    command = entry.text("command")
    if entry.folder:
        return str(entry.folder / command) if os.sep in command else command  # a bare name is looked up in PATH
    if programs is None:
        raise entry.fault("a kubeconfig from a Secret may not name an exec plugin")
    if command not in programs:
        which = f"the program {command}" if re.fullmatch(r"[\w./-]{1,64}", command, re.ASCII) else "a program"
        raise entry.fault(f"it would run {which}, which allowExec does not name")
    if not (path := shutil.which(command)):  # now, as the entry may set a PATH of its own
        raise entry.fault(f"the program {command} is not installed here")
    return str(Path(path).absolute())


def _cluster_info(endpoint: Endpoint, cluster: Entry) -> str:
    extensions = {entry.text("name"): entry.fields.get("extension") for entry in cluster.children("extensions")}
    info = {
        "server": endpoint.server,
        "tls-server-name": endpoint.server_name,
        "insecure-skip-tls-verify": endpoint.insecure,
        "certificate-authority-data": base64.b64encode(endpoint.authority).decode(),
        "proxy-url": endpoint.proxy,
        "disable-compression": cluster.flag("disable-compression"),
    }
    config = typed(extensions.get("client.authentication.k8s.io/exec"))
    return json.dumps({key: value for key, value in info.items() if value} | {"config": config})
