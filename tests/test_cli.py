import pytest

from reconcilers import __version__
from tests.rig.command import root_ca


def test_version_help_and_completion(reconcile):
    assert reconcile("--version").stdout == f"reconcile {__version__}\n"
    assert "--dry-run" in reconcile("--help").stdout
    reconcile.env |= {"_RECONCILE_COMPLETE": "complete_bash", "COMP_WORDS": "reconcile --dr", "COMP_CWORD": "1"}
    assert reconcile().stdout.split() == ["--dry-run"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--adopt"], "the loop refuses it"),
        (["--interval", "soon"], "not a duration"),
        (["--max-deletes", "-1"], "--max-deletes"),
        (["-o", "xml"], "xml"),
        (["--once", "--only", "root"], "did you mean root-ca?"),
        (["--once", "--context", "mastr"], "did you mean master?"),
        (["--once", "--kubeconfig", "absent"], "absent: it does not exist"),
        (["--once", "-c", "ca.pem"], "ca.pem:1: expected a mapping"),
        (["--dry-run", "demo"], "options go after the subcommand"),
    ],
)
def test_bad_input_exits_2_and_sends_nothing(cluster, reconcile, ca, arguments, words):
    result = reconcile(*arguments, code=2)
    assert (result.stdout, result.requests) == ("", [])
    assert words in result.stderr


def test_with_no_configuration_it_says_where_it_looked(reconcile):
    message = reconcile("--dry-run", code=2).stderr
    assert all(words in message for words in (f"{reconcile.folder}/config.yaml", "reconcile demo", "example"))


def test_the_flag_beats_the_variable_which_beats_the_default(cluster, reconcile, ca):
    for name in ("flag", "variable"):
        reconcile.write(f"elsewhere/{name}.yaml", {"reconcilers": root_ca(name=name, sources=[{"file": "../ca.pem"}])})
    reconcile.env["RECONCILE_CONFIG"] = "elsewhere/variable.yaml"
    assert reconcile.dry_run().changes[0][3] == "variable"
    assert reconcile.dry_run("-c", "elsewhere/flag.yaml").changes[0][3] == "flag"


def test_two_entries_for_one_server_are_refused(cluster, reconcile, ca):
    reconcile.configure(root_ca(), clusters={"a": {}, "b": {"context": "master"}})
    assert "a and b have the same server" in reconcile("--once", code=2).stderr


def test_kubeconfig_beats_the_service_account_of_the_pod_that_ci_runs_in(cluster, reconcile, ca):
    reconcile.env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.plane.port)}
    assert {request["user"]["username"] for request in reconcile.dry_run().requests} == {"reconcile"}
    reconcile.env["KUBECONFIG"] = "mistyped"
    assert "KUBECONFIG names no file that exists" in reconcile("--once", code=2).stderr


def test_impersonation_is_not_dropped(cluster, reconcile, ca):
    config = reconcile.log_in()
    config["users"][0]["user"]["as"] = "intern"
    reconcile.write("kubeconfig", config)
    assert 'User \\"intern\\" cannot list' in reconcile.once(code=1).stdout
    assert cluster.copies() == {}
