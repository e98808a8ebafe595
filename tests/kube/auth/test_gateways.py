"""Tests what may stand between us and a cluster: gateways, proxies, and TLS that only Go accepts."""

import json
import ssl

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from reconcilers.kube.auth.endpoint import Credential, Endpoint
from reconcilers.kube.auth.socks import socks_connector
from reconcilers.kube.auth.tls import tls_context
from reconcilers.kube.faults import Fault
from reconcilers.sandbox.control_plane import SERVER_NAME
from reconcilers.sandbox.pki import issue
from tests.rig.logins import BAD_BLOCK, agreed_user, kubectl, log_in
from tests.rig.objects import b64
from tests.rig.proxy import Answer, proxied
from tests.rig.references import openssl
from tests.rig.scenario import arrange
from tests.rig.tunnels import tunnel

pytestmark = pytest.mark.usefixtures("cluster", "ca")


def weak_key():
    return rsa.generate_private_key(65537, 1024)


def test_long_and_many_headers(cluster, reconcile):
    def with_cookies(request):
        answer = request.forward()
        more = {f"X-{number}": "x" for number in range(200)} | {"Set-Cookie": "x" * 70_000}
        return answer._replace(headers=answer.headers | more)

    with proxied(reconcile, cluster, with_cookies):
        assert agreed_user(reconcile)["username"] == "reconcile"
        reconcile.dry_run()


def test_a_gateway_that_knows_only_whole_objects_gives_the_same_plan(cluster, seed, reconcile):
    def whole_only(request):
        if "application/json" not in request.headers.get("Accept", "application/json").split(","):
            return Answer(406)
        del request.headers["Accept"]
        return None

    arrange(cluster, seed, reconcile)
    direct = reconcile.dry_run().report
    with proxied(reconcile, cluster, whole_only) as proxy:
        assert reconcile.dry_run().report == direct
        reconcile.once()
    assert not any(b"PartialObjectMetadata" in answer.body or answer.code == 406 for answer in proxy.answers)


@pytest.mark.parametrize(("proxy", "port"), [("socks5://proxy.test", 1080), ("socks5h://ada:a%40b@proxy.test:9", 9)])
def test_a_socks_proxy_has_a_default_port(monkeypatch, proxy, port):
    given = {}
    monkeypatch.setattr("aiohttp_socks.ProxyConnector.__init__", lambda _, **options: given.update(options))
    socks_connector(proxy)
    assert (given["host"], given["port"], given["password"] or "a@b") == ("proxy.test", port, "a@b")


def test_a_socks_proxy_with_a_bad_address_is_not_quoted():
    with pytest.raises(Fault, match=r"not a valid URL$"):
        socks_connector("socks5://ada:CANARY@proxy.test:port")


@pytest.mark.parametrize(
    "making",
    [
        ["genrsa", "-traditional", "2048"],
        ["ecparam", "-name", "prime256v1", "-genkey"],  # with its parameters in a block before it
        ["genpkey", "-algorithm", "ed25519"],
    ],
    ids=["rsa", "ec", "ed25519"],
)
def test_client_keys_in_each_form_that_kubectl_reads(cluster, reconcile, making):
    key = reconcile.write("key", openssl(*making))
    authority = reconcile.write("authority", "".join(cluster.plane.authority))
    certificate = openssl("req", "-x509", "-key", key, "-subj", "/O=system:masters/CN=ada", "-CA", authority)
    other_label = key.read_text().replace("BEGIN PRIVATE", "BEGIN EC PRIVATE").replace("END PRIVATE", "END EC PRIVATE")
    other_label = other_label.replace("RSA PRIVATE", "PRIVATE")
    reconcile.write("both", "# a comment\n" * 10_000 + key.read_text() + certificate + BAD_BLOCK.replace("=", "!"))
    for user in (
        {"client-certificate": "both", "client-key": "both"},
        {"client-certificate-data": b64(certificate), "client-key-data": b64(other_label)},
    ):
        log_in(reconcile, user)
        assert agreed_user(reconcile)["username"] == "ada"


def test_a_client_key_needs_neither_memfd_nor_a_temporary_file(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    monkeypatch.setattr("tempfile.tempdir", "/nowhere")
    pair = issue("ada")
    endpoint = Endpoint("https://a.test", insecure=True)
    tls_context(endpoint, Credential("", pair.certificate.encode(), pair.key.encode()))
    for other in (issue("bob"), issue("bob", key=rsa.generate_private_key(65537, 2048))):
        with pytest.raises(ValueError, match="not a matching"):
            tls_context(endpoint, Credential("", pair.certificate.encode(), other.key.encode()))


def test_a_weak_client_key_is_refused_with_openssls_reason(cluster, reconcile):
    pair = issue("ada", group="system:masters", issuer=cluster.plane.authority, key=weak_key())
    log_in(reconcile, {"client-certificate-data": b64(pair.certificate), "client-key-data": b64(pair.key)})
    assert kubectl(reconcile, "get", "namespaces").returncode == 0
    assert "key too small" in reconcile("--once", code=2).stderr


def test_a_weak_server_key_is_refused_with_openssls_reason(cluster, reconcile):
    identity = issue("weak", hosts=["127.0.0.1"], issuer=cluster.plane.authority, key=weak_key())
    with proxied(reconcile, cluster, identity=identity) as proxy:
        assert "key too weak" in reconcile.once(code=1).stdout
        assert proxy.requests == []
        assert kubectl(reconcile, "get", "namespaces").returncode == 0


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_the_reason_survives_a_proxy(cluster, reconcile, scheme):
    with tunnel(cluster, scheme) as (url, _):
        log_in(reconcile, server="https://hidden.test", **{"proxy-url": url, "tls-server-name": f"not-{SERVER_NAME}"})
        assert "not trusted: Hostname mismatch" in reconcile.once(code=1).stdout


def test_a_server_that_refuses_our_certificate_is_quoted(cluster, reconcile):
    with proxied(reconcile, cluster) as proxy:
        proxy.tls.verify_mode = ssl.CERT_REQUIRED
        [problem] = json.loads(reconcile.once(code=1).stdout)["problems"]
    assert "certificate required" in problem["message"]
