"""Passwords outside Secrets are hidden in every output, and their fields are still named."""

import pytest

from reconcilers.model.credentials import without_credentials
from reconcilers.model.objects import CONFIG_MAP, SYSTEM_NAMESPACES, Kind, Ref, new
from reconcilers.plan.changes import Change
from reconcilers.plan.secrecy import without_credentials_of
from reconcilers.report.markdown import render_markdown
from tests.rig.generating import Generating, manifest
from tests.rig.keeping import generate, rule, section, teams
from tests.rig.objects import DATABASE, POLICY, namespace

PASSWORD = "hunter22"


def shown(world, *templates, **settings):
    world.configure(section(rule(world, "team", *templates, **settings)))
    return render_markdown(world.dry_run())


def specs(password):
    return {
        "key": {"dbPassword": password},
        "api key": {"auth": {"API_KEY": password}},
        "env": {"env": [{"name": "DB_PASSWORD", "value": password}]},
        "nested env": {"containers": [{"name": "a", "env": [{"name": "github-token", "value": password}]}]},
        "parameter": {"parameter": {"name": "clientSecret", "default": password}},
        "wrapped": {"password": {"value": password}},
        "url": {"database": f"postgres://app:{password}@db/app"},
        "flag": {"args": ["--admin-password", password]},
        "flag with =": {"args": [f"--token={password}"]},
        "file": {"file": f"user: app\npassword: {password}\nport: 1\n"},
        "block": {"file": f"password: |\n  {password}\nport: 1\n"},
        "env in a file": {"file": f"env:\n- name: DB_PASSWORD\n  value: {password}\n"},
        "json": {"file": f'{{"secret": "{password}", "port": 1}}'},
    }


@pytest.mark.parametrize("sort", specs(""))
def test_a_password_is_hidden_when_it_is_made_changed_and_removed(world, sort):
    teams(world, 1)
    [field] = specs("")[sort]
    for spec in (specs(PASSWORD)[sort], specs(f"{PASSWORD}b")[sort], {"other": 1}):
        text = shown(world, new(DATABASE, "db", spec=spec))
        assert (PASSWORD in text, f"spec.{field}" in text) == (False, True), text
        world.settle()


def test_references_and_other_values_are_shown(world):
    teams(world, 1)
    spec = {
        "secretName": "one",
        "secret": {"name": "two"},
        "env": [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "db-secret", "key": "three"}}}],
        "mounts": [{"name": "api-token", "mountPath": "four"}],
        "image": "oci://registry.example:5000/five@sha256:1",
        "automountServiceAccountToken": False,
    }
    text = shown(world, new(DATABASE, "db", spec=spec))
    assert [word for word in ("one", "two", "three", "four", "five", "Token: false") if word not in text] == []


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("redis://:pw@cache", "redis://:(hidden)@cache"),
        ("amqp://a:p@ss/word@host x@y", "amqp://a:(hidden)@host x@y"),
        ("https://a:b@one,https://c:d@two", "https://a:(hidden)@one,https://c:(hidden)@two"),
        ("ssh://git@host/repo", "ssh://git@host/repo"),
        ("A=1\nDB_PASSWORD=two words\nB=2", "A=1\nDB_PASSWORD=(hidden)\nB=2"),
        ("secret:\n  name: a", "secret:\n  name: a"),
    ],
)
def test_only_the_password_leaves_a_text(text, hidden):
    assert without_credentials(text) == hidden


@pytest.mark.parametrize("password", [PASSWORD, PASSWORD * 10])
def test_a_problems_message_has_no_password_of_a_url(world, password):
    world.put(namespace("team-0", labels={"unit": "x"}, annotations={"db": f"pg://a:{password}@db"}))
    [problem] = generate(world, new(CONFIG_MAP, "${{ source.metadata.annotations.db }}")).problems
    assert "pg://a:(hidden)@db" in problem.message


def test_a_refusal_that_quotes_the_object_has_no_password(cluster, reconcile):
    def job(password):
        container = f"{{name: a, image: a, env: [{{name: DB_PASSWORD, value: '{password}'}}]}}"
        text = f"spec: {{template: {{spec: {{restartPolicy: Never, containers: [{container}]}}}}}}"
        return manifest(Kind("batch/v1", "Job"), text)

    cluster.namespace("shop", team="a")
    generating = Generating(cluster, reconcile)
    generating.configure(job("first"))
    reconcile.once()
    generating.configure(job(f"{PASSWORD}&<x"))
    result = reconcile.once("-vv", code=1)
    assert (result.reasons, PASSWORD in result.output, "is immutable" in result.output) == (["Immutable"], False, True)


@pytest.mark.parametrize("spelling", ['a&"b', 'a&\\"b', 'a\\u0026\\"b'])
def test_a_password_leaves_a_servers_message_however_it_is_escaped(spelling):
    body = new(DATABASE, "db", spec={"password": 'a&"b'})
    message = without_credentials_of(Change("create", Ref.of(body), body=body), f"Invalid value: {spelling}: too short")
    assert message == "Invalid value: (hidden): too short"


@pytest.mark.parametrize("name", ["deny", "${{ source.metadata.name }}"])
def test_a_folded_diff_names_the_systems_namespaces(world, name):
    world.put(*(namespace(f"app-{number}") for number in range(40)), *map(namespace, SYSTEM_NAMESPACES))
    for spec in ({}, {"length": "${{ source.metadata.name | reverse | list }}"}):
        text = shown(world, new(POLICY, name, spec=spec), namespaces={})
        assert [each for each in SYSTEM_NAMESPACES if each not in text] == []
        assert "more" in text
