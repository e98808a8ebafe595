"""A kubeconfig means to us what it means to kubectl. The audit log says who each of the two turned out to be."""

import base64
import json
import re
import time

import pytest
import yaml

from reconcilers.kube.auth import kubeconfig
from reconcilers.kube.auth.endpoint import Endpoint
from reconcilers.kube.auth.proxies import proxy_for
from reconcilers.model.objects import SECRET, new
from reconcilers.sandbox.control_plane import SERVER_NAME
from reconcilers.sandbox.control_plane import kubeconfig as kubeconfig_of
from reconcilers.sandbox.pki import issue
from tests.rig.cluster import INITIAL_NAMESPACES, wait_for
from tests.rig.command import root_ca
from tests.rig.logins import BAD_BLOCK, V1BETA1, agreed_user, kubectl, log_in, plugin
from tests.rig.objects import b64
from tests.rig.proxy import proxied
from tests.rig.tunnels import tunnel

pytestmark = pytest.mark.usefixtures("cluster", "ca")


def test_the_flag_beats_the_variable_which_beats_the_home_file(cluster, reconcile):
    token = cluster.plane.tokens["reconcile"]
    for name, file in (("flag", "flag"), ("variable", "kubeconfig"), ("home", ".kube/config")):
        log_in(reconcile, {"token": token, "as": name}, file)
    assert agreed_user(reconcile, "--kubeconfig", "flag")["username"] == "flag"
    assert agreed_user(reconcile)["username"] == "variable"
    reconcile.env["KUBECONFIG"] = ""
    assert agreed_user(reconcile)["username"] == "home"


def test_the_service_account_comes_last(cluster, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("t")
    (tmp_path / "ca.crt").write_text("ca")
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    for name, value in {"HOME": tmp_path, "KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": "::1"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    assert kubeconfig.find_endpoint(None, None) == Endpoint("https://[::1]:6443", b"ca", token_file=tmp_path / "token")


def test_merged_files_the_first_definition_wins_and_paths_stay_with_their_file(cluster, reconcile):
    config = log_in(reconcile, name="last")
    reconcile.write("empty", "")
    reconcile.write("conf/token", cluster.plane.tokens["limited"] + "\n")
    unused = {"name": "unused", "cluster": {}}
    user = {"name": "master", "user": {"token": "", "tokenFile": "token", "unknown": 1}}
    reconcile.write("conf/first", {"users": [user], "clusters": [unused], "contexts": None, "current-context": ""})
    reconcile.env["KUBECONFIG"] = "absent:empty:conf/first:last:"
    assert config["current-context"] == "master"
    assert agreed_user(reconcile)["username"] == "limited"


def test_a_token_file_beats_a_token_and_a_token_beats_a_plugin(cluster, reconcile):
    tokens = cluster.plane.tokens
    reconcile.write("token", tokens["limited"])
    log_in(reconcile, {"token": tokens["reconcile"], "tokenFile": "token"})
    assert agreed_user(reconcile)["username"] == "limited"
    log_in(reconcile, {"token": tokens["reconcile"], **plugin(reconcile, {"token": tokens["limited"]})})
    assert agreed_user(reconcile)["username"] == "reconcile"


def test_a_context_with_no_user_is_anonymous(reconcile):
    config = log_in(reconcile)
    del config["contexts"][0]["context"]["user"]
    reconcile.write("kubeconfig", config | {"users": None})
    assert "system:anonymous" in reconcile.dry_run(code=1).stdout


def test_impersonation_in_full(cluster, reconcile):
    who = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"a.example/scope": ["x", "z"]}}
    log_in(reconcile, {"token": cluster.plane.tokens["reconcile"], **who})
    user = agreed_user(reconcile)
    assert (user["username"], user["uid"], user["groups"][:2]) == ("zoë", "7", ["a", "b"])
    assert user["extra"] == {"a.example/scope": ["x", "z"]}


def test_client_certificates_inline_and_in_files(cluster, reconcile):
    pair = issue("ada", group="system:masters", issuer=cluster.plane.authority)
    reconcile.env["TMPDIR"] = "/proc"  # nothing can be written there
    log_in(reconcile, {"client-certificate-data": b64(pair.certificate), "client-key-data": b64(pair.key)})
    assert agreed_user(reconcile)["username"] == "ada"
    for name, content in {"crt": pair.certificate, "key": pair.key, "ca": cluster.plane.authority.certificate}.items():
        reconcile.write(f"conf/{name}", content)
    authority = {"certificate-authority": "ca", "certificate-authority-data": None}
    log_in(reconcile, {"client-certificate": "crt", "client-key": "key"}, "conf/config", **authority)
    assert agreed_user(reconcile, "--kubeconfig", "conf/config")["username"] == "ada"


def test_a_rotated_token_file_is_used_at_once(cluster, reconcile):
    reconcile.write("token", cluster.plane.tokens["limited"])
    log_in(reconcile, {"tokenFile": "token"})
    with reconcile.started("--interval", "50ms", "-o", "json"):
        assert wait_for(reconcile.runs)[0]["summary"]["errors"] == 1
        reconcile.write("token", cluster.plane.tokens["reconcile"])
        wait_for(lambda: set(cluster.copies()) == INITIAL_NAMESPACES)


def test_the_servers_name_and_chain_are_checked(cluster, reconcile):
    localhost = f"https://localhost:{cluster.plane.port}"
    for untrusted in ({"server": localhost}, {"certificate-authority-data": b64(issue("other").certificate)}):
        log_in(reconcile, **untrusted)
        refused = reconcile.once(code=1)
        assert "not trusted" in refused.stdout
        assert refused.requests == []
    log_in(reconcile, server=localhost, **{"tls-server-name": SERVER_NAME})
    assert agreed_user(reconcile)["username"] == "reconcile"
    log_in(reconcile, server=localhost, **{"insecure-skip-tls-verify": True, "certificate-authority-data": None})
    assert agreed_user(reconcile)["username"] == "reconcile"


def test_an_intermediate_is_a_trust_anchor_and_a_path_prefix_is_kept(cluster, reconcile):
    intermediate = issue("intermediate", issuer=issue("a root that we do not have"))

    def strip_prefix(request):
        assert request.target.startswith("/k8s/clusters/arn%3Ac-1/api")
        request.target = request.target.removeprefix("/k8s/clusters/arn%3Ac-1")

    with proxied(reconcile, cluster, strip_prefix, issuer=intermediate) as proxy:
        trust = {"certificate-authority-data": b64(intermediate.certificate)}
        log_in(reconcile, server=f"{proxy.url}/k8s/clusters/arn%3Ac-1/", **trust)
        reconcile.once()
        reconcile.configure(root_ca(labels={"a": "b"}, namespaces={"exclude": ["default"]}))
        assert {verb for verb, _ in reconcile.once().writes} == {"patch", "delete"}


@pytest.mark.parametrize(
    ("scheme", "source"), [("http", "proxy-url"), ("socks5", "proxy-url"), ("http", "HTTPS_PROXY")]
)
def test_proxies(cluster, reconcile, scheme, source):
    """The name does not resolve, so only the proxy can reach the server."""
    with tunnel(cluster, scheme) as (url, asked):
        url = url.replace("http://", "http://ada:secret@")
        setting = {source: url}
        reconcile.env |= setting
        log_in(reconcile, server="https://hidden.sandbox.test", **setting, **{"tls-server-name": SERVER_NAME})
        reconcile.dry_run()
        assert "hidden.sandbox.test" in asked[0]
        assert scheme == "socks5" or b64("ada:secret") in asked[0]
        assert agreed_user(reconcile)["username"] == "reconcile"
    gone = reconcile.once(code=1)
    assert gone.reasons == ["Unreachable"]
    assert "proxy" in gone.stdout
    assert "secret" not in gone.output


PROXY = "http://proxy.example:3128"


@pytest.mark.parametrize(
    ("host", "no_proxy", "expected"),
    [
        pytest.param("api.example.com", "", PROXY, id="nothing listed"),
        pytest.param("api.example.com", "x, .example.com", None, id="below a domain with a dot"),
        pytest.param("api.example.com", "*.example.com", None, id="below a domain with a star"),
        pytest.param("example.com", ".example.com", PROXY, id="a dot leaves the domain itself out"),
        pytest.param("example.com", "EXAMPLE.com", None, id="in upper case"),
        pytest.param("api.example.com", "example.com:6443", PROXY, id="another port"),
        pytest.param("[2001:db8::1]", "[2001:db8::1]:443", None, id="an IPv6 address with its port"),
        pytest.param("[2001:db8::1]", "2001:db8::/32", None, id="an IPv6 network"),
        pytest.param("api.example.com", "ample.com", PROXY, id="only the end of a word"),
        pytest.param("api.example.com", "api.example.com:443", None, id="the default port"),
        pytest.param("192.0.2.7", "192.0.2.0/24", None, id="an IPv4 network"),
        pytest.param("192.0.2.7", "x,*", None, id="a star"),
        pytest.param("127.0.0.1", "", None, id="loopback"),
    ],
)
def test_no_proxy_exempts_the_hosts_that_it_covers(monkeypatch, host, no_proxy, expected):
    variables = {"HTTPS_PROXY": "proxy.example:3128", "https_proxy": "loser", "NO_PROXY": "", "no_proxy": no_proxy}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(Endpoint(f"https://{host}")) == expected


def test_no_credential_is_sent_over_plain_http(reconcile):
    log_in(reconcile, server="http://127.0.0.1:8001")
    assert kubeconfig.find_endpoint(reconcile.folder / "kubeconfig", None).credential.authorization == ""


@pytest.mark.parametrize(
    ("user", "entry", "words"),
    [
        (None, {"server": None}, "server: this must be a URL"),
        (None, {"server": "https://127.0.0.1\\api"}, "server: this must be a URL"),
        (None, {"server": "https://ada:CANARY@x"}, "credentials belong under users"),
        (None, {"certificate-authority-data": "CANARY!"}, "not base64"),
        (None, {"certificate-authority-data": b64("CANARY")}, "no readable PEM certificate"),
        (None, {"insecure-skip-tls-verify": True}, "cannot be combined"),
        (None, {"server": "127.0.0.1:8001/prefix"}, "server: this must be a URL"),
        (None, {"certificate-authority-data": b64(BAD_BLOCK)}, "no readable PEM certificate"),
        ({"auth-provider": {"name": "oidc"}}, {}, "run kubectl once"),
        ({"auth-provider": {"name": "gcp", "config": {"access-token": "CANARY"}}}, {}, "use an exec plugin"),
        ({"token": "CANARY\nCANARY"}, {}, "line break"),
        ({"token": ["CANARY"]}, {}, "token: this must be text"),
        ({"tokenFile": "absent"}, {}, "absent: it does not exist"),
        ({"as-groups": ["a"]}, {}, "need a user to impersonate"),
        ({"client-certificate-data": b64("x"), "client-key-data": b64("CANARY")}, {}, "matching, unencrypted"),
        ({"exec": {"apiVersion": "client.authentication.k8s.io/v1alpha1", "command": "x"}}, {}, V1BETA1),
    ],
)
def test_a_bad_kubeconfig_is_refused_with_its_place_and_no_secret(reconcile, user, entry, words):
    log_in(reconcile, user, **entry)
    message = reconcile("--once", code=2).stderr
    assert "kubeconfig:" in message
    assert words in message
    assert "CANARY" not in message


def store(cluster, config):
    secret = new(SECRET, "eu", "default")
    if cluster.fresh(secret):
        cluster.delete(secret)
    text = config if isinstance(config, str) else yaml.safe_dump(config)
    cluster.create(secret | {"data": {"kubeconfig": b64(text)}})


STORED = {"clusters": {"master": {}, "eu": {"secret": {"namespace": "default", "name": "eu"}}}}


def test_a_kubeconfig_in_a_secret_is_read_afresh(cluster, seed, reconcile):
    def first_problems():
        return next((run["problems"] for run in reconcile.runs() if run["problems"]), [])

    reconcile.configure(root_ca(), **STORED)
    with reconcile.started("--interval", "50ms", "-o", "json"):
        wait_for(lambda: len(cluster.copies()) == 4)
        problem = wait_for(first_problems)[0]
        assert (problem["reason"], problem["cluster"]) == ("Unreachable", "eu")
        store(cluster, kubeconfig_of([seed.plane], "limited"))
        wait_for(lambda: "403" in str(reconcile.runs()[-1]))
        store(cluster, kubeconfig_of([seed.plane], "reconcile"))
        wait_for(lambda: len(seed.copies()) == 4)


def test_a_kubeconfig_in_a_secret_may_not_run_programs_read_files_or_repeat_a_server(cluster, seed, reconcile):
    reconcile.configure(root_ca(), **STORED)
    reconcile.write("token", seed.plane.tokens["reconcile"])
    config = kubeconfig_of([seed.plane], "reconcile")

    def with_user(user):
        return config | {"users": [{"name": "seed", "user": user}]}

    for stored, words in (
        (with_user(plugin(reconcile, {})), "may not name an exec plugin"),
        (with_user({"tokenFile": str(reconcile.folder / "token")}), "may not name local files"),
        (with_user({"client-key": "token", "client-certificate": "token"}), "may not name local files"),
        (config | {"current-context": "CANARY"}, "context is not defined"),
        ("CANARY: [CANARY", "not valid YAML"),
        (config | {"users": with_user({"token": "CANARY"})["users"] * 2}, "two users are named"),
        (kubeconfig_of([cluster.plane], "reconcile"), "the same server"),
    ):
        store(cluster, stored)
        result = reconcile.once(code=1)
        assert result.reasons == ["Unreachable"]
        assert words in result.stdout
        assert "CANARY" not in result.output
    assert seed.copies() == {}
    assert not (reconcile.folder / "calls").exists()


def rewritten(pattern, replacement):
    return lambda text, token: re.sub(pattern, replacement.replace("TOKEN", token).replace("B64", b64(token)), text)


def with_authority(form):
    def edit(text, token):
        encoded = re.search("authority-data: (.*)", text)[1]
        return text.replace(encoded, b64(form(base64.b64decode(encoded).decode())))

    return edit


AS_KUBECTL_READS = {
    "repeated key": rewritten("    token:", "    token: revoked\n    token:"),
    "repeated top-level key": lambda text, token: f"users: [{{name: master, user: {{token: revoked}}}}]\n{text}",
    "binary": rewritten("token: .*", "token: !!binary B64"),
    "unknown tag": rewritten("token: .*", "token: !secret TOKEN"),
    "a merge wins over an earlier key": rewritten("token: .*", "token: revoked\n    <<: {token: TOKEN}"),
    "a broken second document": lambda text, token: f"{text}---\ncurrent-context: [",
    "a missing token file": rewritten("token: .*", "token: TOKEN\n    tokenFile: absent"),
    "a key with no certificate": rewritten("token: .*", "token: TOKEN\n    client-key: absent"),
    "y for true": rewritten("certificate-authority-data: .*", "insecure-skip-tls-verify: Y"),
    "an empty entry": rewritten("users:", "users:\n-"),
    "json with tabs": lambda text, token: json.dumps(yaml.safe_load(text), indent="\t"),
    "utf-16": lambda text, token: text.replace("\n", "\r\n").encode("utf-16"),
    "bad blocks around the CA": with_authority(lambda pem: BAD_BLOCK + pem[:90] + "\n" + pem + BAD_BLOCK),
    "a key and text beside the CA": with_authority(lambda pem: f"Zürich\n{issue('x').key}{pem}".replace("\n", " \r\n")),
}


@pytest.mark.parametrize("edit", AS_KUBECTL_READS.values(), ids=AS_KUBECTL_READS)
def test_what_kubectl_reads_is_read(cluster, reconcile, edit):
    text = (reconcile.folder / "kubeconfig").read_text()
    reconcile.write("kubeconfig", edit(text, cluster.plane.tokens["reconcile"]))
    assert agreed_user(reconcile)["username"] == "reconcile"


def test_text_that_looks_like_a_number_stays_as_it_was_written(reconcile):
    """kubectl refuses this, but the first release read it."""
    text = f"""
    current-context: no
    contexts: [{{name: no, context: {{cluster: 1, user: 0x1}}}}]
    clusters: [{{name: 1, cluster: {{server: "https://a.test"}}}}]
    users:
    - name: 0x1
      user: {{exec: {{apiVersion: {V1BETA1}, command: x, args: [--port, 08000, no], env: [{{name: A, value: 1.10}}]}}}}
    """
    file = reconcile.write("kubeconfig", text)
    found = kubeconfig.find_endpoint(file, None).plugin
    assert (found.arguments, found.environment) == (("--port", "08000", "no"), (("A", "1.10"),))


@pytest.mark.parametrize("what", ["cluster", "user", "context"])
def test_a_name_that_is_defined_twice_is_refused_even_if_unused(reconcile, what):
    config = log_in(reconcile)
    config[f"{what}s"] += [{"name": "spare", what: {"token": "CANARY"}} for _ in range(2)]
    reconcile.write("kubeconfig", config)
    assert "duplicate name" in kubectl(reconcile, "get", "namespaces").stderr
    message = reconcile("--once", code=2).stderr
    assert f'kubeconfig: two {what}s are named "spare"' in message
    assert "CANARY" not in message


def test_a_server_with_no_scheme_is_plain_http(cluster, reconcile):
    log_in(reconcile, {"tokenFile": "absent"}, server=f"127.0.0.1:{cluster.plane.port}")
    theirs = re.search('url="(.*?)/api', kubectl(reconcile, "get", "--raw", "/api", "-v6").stderr)[1]
    endpoint = kubeconfig.find_endpoint(reconcile.folder / "kubeconfig", None)
    assert theirs.startswith("http:")
    assert endpoint.server == theirs
    assert endpoint.token_file is None


def test_an_oidc_token_is_sent_until_it_expires_and_is_never_refreshed(cluster, reconcile):
    sent = set()

    def exchange(request):
        sent.add(request.headers["Authorization"])
        request.headers.replace_header("Authorization", f"Bearer {cluster.plane.tokens['reconcile']}")

    def with_token(seconds):
        claims = json.dumps({"exp": int(time.time()) + seconds, "name": "??>>"}).encode()
        token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.CANARY"
        config = {"idp-issuer-url": proxy.url, "client-id": "a", "id-token": token, "refresh-token": "CANARY"}
        log_in(reconcile, {"auth-provider": {"name": "oidc", "config": config}}, server=proxy.url)
        return token

    with proxied(reconcile, cluster, exchange) as proxy:
        token = with_token(3600)
        assert agreed_user(reconcile)["username"] == "reconcile"
        assert sent == {f"Bearer {token}"}
        proxy.requests.clear()
        with_token(-1)
        result = reconcile.once(code=1)
    assert result.reasons == ["Unreachable"]
    assert proxy.requests == []
    assert "run kubectl once" in result.stdout
    assert "CANARY" not in result.output
