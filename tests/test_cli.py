import os
import subprocess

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
        (["--allow", "Conflict"], "--allow is for one run"),
        (["--once", "--allow", "Conflcit"], "did you mean Conflict?"),
        (["--once", "--report", "yaml=a"], "there is no format"),
        (["--once", "--report", "json=a", "--report", "text=./a"], "it is named twice"),
        (["--once", "--report", "json=kubeconfig"], "this run reads it"),
        (["prune", "--yes", "--report", "json=absent/a"], "cannot write absent/a"),
        (["prune", "--reviewed", "a", "--expect-plan", "b"], "give one of them"),
        (["explain", "company-ca"], "as in cm/company-ca"),
        (["--dry-run", "demo"], "options go after the subcommand"),
    ],
)
def test_bad_input_exits_2_and_sends_nothing(cluster, reconcile, ca, arguments, words):
    result = reconcile(*arguments, code=2)
    assert (result.stdout, result.requests) == ("", [])
    assert words in result.stderr


def test_a_run_loads_neither_cryptography_nor_what_runs_plugins_unless_it_needs_them(cluster, reconcile):
    reconcile.configure({"restart": None})
    reconcile.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = {line.rpartition("|")[2].strip() for line in reconcile("--once").stderr.splitlines()}
    assert "reconcilers.builtin.restart.rollouts" in loaded
    assert loaded.isdisjoint({"cryptography", "reconcilers.plugins.supervised", "reconcilers.builtin.mirror.rules"})


def test_with_no_configuration_it_says_where_it_looked(reconcile):
    message = reconcile("--dry-run", code=2).stderr
    assert all(words in message for words in (f"{reconcile.folder}/config.yaml", "reconcile init", "example"))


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


def shell(reconcile, script, **streams):
    reconcile.write("dump.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
    options = {"cwd": reconcile.folder, "env": reconcile.env, "text": True, "stderr": subprocess.PIPE}
    done = subprocess.run(["bash", "-c", script, reconcile.executable], **options, **streams)
    assert "bug" not in done.stderr
    assert "Error" not in done.stderr
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        pytest.param("--check --from dump.yaml >/dev/full", 3, "no space left", id="check on a full disk"),
        pytest.param("--check --from dump.yaml -o json >&-", 3, "stdout: it is closed", id="check with no stdout"),
        pytest.param("--check --from dump.yaml <&- >&- 2>&-", 3, "", id="check with no stream at all"),
        pytest.param("--dry-run --from dump.yaml -o markdown >/dev/full", 1, "no space left", id="diff on a full disk"),
        pytest.param("--help >/dev/full", 1, "no space left", id="help on a full disk"),
        pytest.param("schema >&-", 1, "stdout: it is closed", id="schema with no stdout"),
        pytest.param("--check --from - <&-", 2, "it is closed", id="dump with no stdin"),
    ],
)
def test_a_stream_that_fails_is_named_and_check_keeps_its_code(reconcile, ca, line, code, words):
    result, said = shell(reconcile, f'"$0" {line}')
    assert result == code
    assert words in said
    assert len(said.splitlines()) == (1 if words else 0)


@pytest.mark.parametrize(("mode", "code"), [("--check", 3), ("--dry-run", 0)])
def test_a_reader_that_leaves_early_changes_no_exit_code(reconcile, ca, mode, code):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        result, said = shell(reconcile, f'"$0" {mode} --from dump.yaml', stdout=pipe)
    assert result == code
    assert "its reader has left" in said


def test_a_small_file_needs_little_memory(reconcile, ca):
    assert shell(reconcile, 'ulimit -d 400000; "$0" --check --from - <dump.yaml >/dev/null')[0] == 3


def test_init_leaves_no_half_file(reconcile):
    # Under this limit Python would leave a cut-off .pyc behind, which breaks every later run.
    result, said = shell(reconcile, 'ulimit -f 1; PYTHONDONTWRITEBYTECODE=1 "$0" init -c new.yaml')
    assert result == 2
    assert "cannot write new.yaml" in said
    assert not (reconcile.folder / "new.yaml").exists()


def test_impersonation_is_not_dropped(cluster, reconcile, ca):
    config = reconcile.log_in()
    config["users"][0]["user"]["as"] = "intern"
    reconcile.write("kubeconfig", config)
    assert 'User \\"intern\\" cannot list' in reconcile.once(code=1).stdout
    assert cluster.copies() == {}
