import re
import threading

from reconcilers.model.objects import CONFIG_MAP, new
from reconcilers.sandbox.pki import issue
from tests.rig.objects import b64
from tests.rig.proxy import proxied
from tests.rig.terminal import on_terminal

COPY = new(CONFIG_MAP, "company-ca", "default")


def test_equal_changes_are_shown_once_and_verbose_names_them_all(cluster, reconcile, ca):
    for name in ("x", "y"):
        cluster.namespace(name)
    text = reconcile("--dry-run").stdout
    assert text.count("create ConfigMap") == 1
    namespaces = "kube-node-lease, kube-public, kube-system and 3 more"
    assert f"+ create ConfigMap company-ca in 6 namespaces: {namespaces}\n" in text
    assert text.endswith("\nDry run: 6 to create, 0 unchanged.\n")
    assert "kube-system, x, y\n" in reconcile("--dry-run", "-v").stdout


def test_text_from_the_cluster_stays_text_and_a_pasted_key_is_hidden(cluster, reconcile, ca):
    reconcile.once()
    key = issue("Oops").key
    data = {"ca.crt": "\x1b[2J[bold]:smile:\nDone: \u202e\x9b", "key": key, "token": b64(key)}
    cluster.patch(COPY, {"data": data, "binaryData": {"der": "MAA="}})
    text = reconcile("--dry-run").stdout
    assert r'"\x1b[2J[bold]:smile:\nDone: \u202e\x9b"' in text
    assert all(f"- {field}: (hidden)" in text for field in ("data.key", "data.token", "binaryData.der"))
    assert key.splitlines()[1][:20] not in text


def test_a_name_that_the_locale_cannot_spell_does_not_break_the_report(cluster, reconcile, ca):
    reconcile.once()
    cluster.patch(COPY, {"data": {"ca.crt": "Zürich"}})
    reconcile.env["PYTHONIOENCODING"] = "ascii"
    assert r"Z\xfcrich" in reconcile("--dry-run").stdout


def test_only_a_terminal_without_no_color_gets_colour(cluster, reconcile, ca):
    assert "\x1b" not in reconcile("--dry-run").output
    with on_terminal(reconcile, "--dry-run") as screen:
        assert "\x1b[32m" in screen.read()
    reconcile.env["NO_COLOR"] = "1"
    with on_terminal(reconcile, "--dry-run") as screen:
        text = screen.read()
    assert "Dry run: 4 to create" in text
    assert "\x1b" not in text


def test_a_pipe_gets_the_terminals_words_and_its_colours_if_they_are_forced(cluster, reconcile, ca):
    piped = reconcile("--dry-run").stdout
    reconcile.env |= {"FORCE_COLOR": "1", "COLUMNS": "500"}
    forced = reconcile("--dry-run").stdout
    assert "\x1b[32m" in forced
    assert re.sub("\x1b.*?m", "", forced) == piped
    reconcile.env["TTY_COMPATIBLE"] = "0"
    assert reconcile("--dry-run").stdout == piped


def test_a_long_pass_shows_a_progress_bar_on_a_terminal(cluster, reconcile, ca):
    release = threading.Event()

    def hold_one(request):
        if request.method == "POST" and "/default/" in request.path:
            release.wait(60)

    with proxied(reconcile, cluster, hold_one), on_terminal(reconcile, "--once") as screen:
        assert "3/4" in screen.read(until="3/4")
        release.set()
        assert "Done: 4 created" in screen.read()
