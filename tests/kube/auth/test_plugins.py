"""Exec plugins get what kubectl gives them, and are understood as kubectl understands them."""

import json
import re
import sys

import pytest
import yaml

from tests.rig.cluster import wait_for
from tests.rig.command import root_ca
from tests.rig.logins import (
    PLUGIN,
    V1,
    V1BETA1,
    agreed_user,
    calls,
    client_certificate,
    contexts,
    entry_of,
    log_in,
    plugin,
)
from tests.rig.proxy import proxied, status
from tests.rig.terminal import on_terminal

pytestmark = pytest.mark.usefixtures("cluster", "ca")


@pytest.mark.parametrize("version", [V1, V1BETA1])
def test_a_plugin_gets_what_kubectl_gives_it_and_starts_once(cluster, reconcile, version):
    user = plugin(reconcile, {"token": cluster.plane.tokens["reconcile"]}, version, provideClusterInfo=True)
    user["exec"]["command"] = "./plugin"
    extension = {"name": "client.authentication.k8s.io/exec", "extension": "CONFIG"}
    log_in(reconcile, user, "conf/config", extensions=[extension], **{"disable-compression": True})
    file = reconcile.folder / "conf/config"
    file.write_text(
        file.read_text().replace("CONFIG", "{id: '12', port: 0x10, share: .5, off: [y, 2024-01-01, 1e3, ~]}")
    )
    reconcile.env["KUBECONFIG"] = str(reconcile.folder / "conf/config")
    assert "please log in" in reconcile.once().stderr
    assert len(calls(reconcile)) == 1
    assert agreed_user(reconcile)["username"] == "reconcile"
    assert calls(reconcile)[0] == calls(reconcile)[-1]


def test_a_plugins_certificate_is_replaced_when_it_expires(cluster, reconcile):
    script = PLUGIN.replace(
        "json.load(open(",
        '{"expirationTimestamp": (datetime.now(UTC) + timedelta(seconds=1)).isoformat()} | json.load(open(',
    )
    log_in(reconcile, plugin(reconcile, client_certificate(cluster, "first")))
    reconcile.write("conf/plugin", f"#!{sys.executable}\nfrom datetime import *\n{script}").chmod(0o755)
    with reconcile.started("--interval", "50ms", "-o", "json"):
        for name in ("first", "second", "third"):
            reconcile.write("status.json", json.dumps(client_certificate(cluster, name)))
            wait_for(lambda name=name: name in {request["user"]["username"] for request in reconcile.new_requests()})
    assert not any(run["problems"] for run in reconcile.runs())


def test_a_401_asks_the_plugin_again_but_only_once(cluster, reconcile):
    user = plugin(reconcile, {"token": "revoked"})
    log_in(reconcile, user)
    assert "401" in reconcile.once(code=1).stdout
    assert len(calls(reconcile)) == 2

    def renew_and_refuse(request):
        if request.headers["Authorization"] == "Bearer revoked":
            reconcile.write("status.json", json.dumps({"token": cluster.plane.tokens["reconcile"]}))
            return status(401)
        return None

    with proxied(reconcile, cluster, renew_and_refuse) as proxy:
        reconcile.configure(root_ca(), concurrency=1)
        log_in(reconcile, user, server=proxy.url)
        reconcile.once()
    assert len(calls(reconcile)) == 4


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"command": "no-such-plugin", "installHint": "Install it\nfirst."}, "Install it first."),
        ({"command": "sh", "args": ["-c", "echo CANARY; exit 3"]}, "exit code 3"),
        ({"command": "echo", "args": ["CANARY"]}, "did not print an ExecCredential"),
        ({"command": "sleep", "args": ["600"]}, "did not finish within 1s"),
        ({"command": "yes", "args": ["CANARY"]}, "more than the limit of 8 MiB"),
        ({"interactiveMode": "Always"}, "needs a terminal"),
        ({}, "neither a token nor a certificate"),
    ],
)
def test_a_failing_plugin_is_one_error_that_does_not_quote_it(reconcile, spec, words):
    reconcile.configure(root_ca(), timeout="1s" if "sleep" in str(spec) else "30s")
    log_in(reconcile, plugin(reconcile, {}, **spec))
    result = reconcile.once(code=1)
    assert result.reasons == ["Unreachable"]
    assert words in result.stdout
    assert "CANARY" not in result.output


def script(reconcile, text, mode="Never", **status):
    """Gives a user whose plugin is a shell script. The credential lies beside it, in three files."""
    status = {"token": reconcile.clusters[0].plane.tokens["reconcile"], **status}
    answer = {"apiVersion": V1, "kind": "ExecCredential", "status": status}
    reconcile.write("answer.json", json.dumps(answer))
    reconcile.write("answer.yaml", yaml.safe_dump(answer).replace("'", ""))
    reconcile.write("no-yaml.json", "\t" + json.dumps(answer | {"note": "\N{KEY}"}))  # escaped as a surrogate pair
    return {"exec": {"apiVersion": V1, "command": "sh", "args": ["-c", text], "interactiveMode": mode}}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("cat answer.yaml", id="YAML"),
        pytest.param("cat no-yaml.json >/dev/stdout", id="JSON that is not YAML, through /dev/stdout"),
    ],
)
def test_an_answer_that_kubectl_understands_is_understood(reconcile, text):
    last_of_all_dates = "9999-12-31T23:59:59-05:00"
    log_in(reconcile, script(reconcile, text, expirationTimestamp=last_of_all_dates))
    assert agreed_user(reconcile)["username"] == "reconcile"


def test_clusters_share_a_login_unless_the_plugin_is_told_of_each(cluster, seed, reconcile):
    def starts(**more):
        user = plugin(reconcile, {"token": cluster.plane.tokens["reconcile"]}, **more)
        reconcile.write("calls", "")
        reconcile.configure(root_ca(), clusters=contexts(reconcile, a=(entry_of(cluster), user), b=(gateway, user)))
        assert reconcile.dry_run().report["summary"]["create"] == 8
        return len(calls(reconcile))

    def let_in(request):
        request.headers.replace_header("Authorization", f"Bearer {seed.plane.tokens['reconcile']}")

    with proxied(reconcile, seed, let_in) as proxy:
        gateway = entry_of(seed, server=proxy.url)
        assert starts() == 1
        assert starts(provideClusterInfo=True) == 2


def test_a_cluster_that_refuses_a_shared_login_costs_the_other_nothing(cluster, seed, reconcile):
    user = script(reconcile, "echo >>starts; [ $(wc -l <starts) = 1 ] && cat answer.json")
    reconcile.configure(root_ca(), clusters=contexts(reconcile, a=(entry_of(cluster), user), b=(entry_of(seed), user)))
    problems = reconcile.once(code=1).report["problems"]
    assert {problem["cluster"] for problem in problems} == {"b"}
    assert len(cluster.copies()) == 4
    assert (reconcile.folder / "starts").read_text() == "\n\n"


def test_prompts_stay_visible_and_come_one_at_a_time(cluster, seed, reconcile):
    def asking(name):
        """It waits for as long as the bar would take to appear."""
        return script(reconcile, f"printf '{name}? ' >&2; sleep 1; printf . >&2; read code; cat $code", "IfAvailable")

    entries = {"a": (entry_of(cluster), asking("a")), "b": (entry_of(seed), asking("b"))}
    answer = {"apiVersion": V1, "status": {"token": seed.plane.tokens["reconcile"]}}
    reconcile.write("second.json", json.dumps(answer))
    reconcile.configure(root_ca(), clusters=contexts(reconcile, **entries))
    with on_terminal(reconcile, "--dry-run") as screen:
        for name, code in (("a", "answer.json"), ("b", "second.json")):
            screen.read(until=f"{name}? ")
            assert re.search(rf"{name}\? \.$", screen.read(until=f"{name}? ."))
            screen.type(f"{code}\n")
        assert "8 to create" in screen.read()


def test_a_browser_login_outlasts_the_timeout_on_a_terminal_even_with_a_lease(cluster, reconcile):
    log_in(reconcile, script(reconcile, "echo >>starts; sleep 3; [ -t 0 ] || cat answer.json"))
    reconcile.configure(root_ca(), timeout="2s", lease={"namespace": "default", "duration": "6s"})
    with on_terminal(reconcile, "--once") as screen:
        assert "4 created" in screen.read()
    assert (reconcile.folder / "starts").read_text() == "\n"
