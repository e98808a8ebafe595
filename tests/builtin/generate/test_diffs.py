"""What a reviewer reads."""

from reconcilers.engine.outcomes import Outcome
from reconcilers.model.objects import CONFIG_MAP, ROLE_BINDING
from reconcilers.report.blocks import blocks
from tests.rig.generating import WIDGET, manifest
from tests.rig.memory import created
from tests.rig.objects import namespace

TEAMS = [namespace(f"team-{number:02}") for number in range(40)]
KINDS = [CONFIG_MAP, ROLE_BINDING, WIDGET]


def read(plan):
    found = blocks([Outcome(change, "planned") for change in plan.changes], verbose=False)
    return {block.title.partition(":")[0]: [f"{sign} {text}" for sign, text in block.lines] for block in found}


def change(plan, before, after):
    return read(plan([*TEAMS, *created(plan(TEAMS, before, kinds=KINDS))], after, kinds=KINDS))


def binding(*groups):
    subjects = ", ".join(f"{{kind: Group, name: '{group}'}}" for group in groups)
    return manifest(ROLE_BINDING, f"roleRef: {{kind: ClusterRole, name: edit}}\nsubjects: [{subjects}]")


def test_objects_that_differ_in_their_own_name_fold_and_hide_no_other_value(plan):
    odd = "{{ 'admins' if source.metadata.name == 'team-33' else source.metadata.name }}".replace("'", "''")
    shown = read(plan(TEAMS, binding(f"${odd}") + manifest(WIDGET, "spec: {parts: [{}, {free: {}}]}"), kinds=KINDS))
    assert "+ subjects: Group team-00" in shown["create RoleBinding web in 39 namespaces"]
    assert "+ subjects: Group admins" in shown["create RoleBinding team-33/web"]
    assert shown["create Widget web in 40 namespaces"][1:] == ["+ spec.parts: {}", "+ spec.parts: {free: {}}"]


def test_an_equal_loss_is_shown_once_and_each_other_loss_is_shown(plan):
    own = "${{ source.metadata.name }}"
    assert change(plan, binding("a", "b"), binding("a")) == {
        "update RoleBinding web in 40 namespaces": [
            "- Group b loses whatever ClusterRole edit allows in its namespace",
            "- subjects[1]: Group b",
        ]
    }
    assert len(change(plan, binding("a", own), binding("a"))) == 40


def test_order_and_empty_values_are_shown(plan):
    before = "spec: {args: [a, b], parts: [{name: a}, {name: b}], zero: 0, gone: {}}"
    after = "spec: {args: [b, a], parts: [{name: b}, {name: a}], zero: false, new: {}}"
    assert change(plan, manifest(WIDGET, before), manifest(WIDGET, after))["update Widget web in 40 namespaces"] == [
        "~ spec.args: [a, b] -> [b, a]",
        "+ spec.parts: {name: b}",
        "- spec.parts: {name: b}",
        "~ spec.zero: 0 -> false",
        "+ spec.new: {}",
        "- spec.gone: {}",
    ]


def test_a_file_is_compared_by_line_and_a_doubtful_line_that_leaves_is_hidden(plan):
    def config(*lines):
        return manifest(CONFIG_MAP, "data:\n  app.ini: |\n" + "".join(f"    {line}\n" for line in lines))

    steady = [f"url_{number} = https://a-long-name.example.com/path" for number in range(100)]
    shown = change(plan, config("token = abcdefghijklmnopqrstuvwxyz", *steady, "port = 1"), config(*steady, "port = 2"))
    assert shown["update ConfigMap web in 40 namespaces"] == [
        '- data["app.ini"]: | (hidden)',
        '- data["app.ini"]: | port = 1',
        '+ data["app.ini"]: | port = 2',
    ]


def test_text_in_a_list_is_quoted_where_it_could_be_taken_for_something_else(plan):
    before, after = (
        manifest(WIDGET, f"spec: {{args: {args}}}") for args in ("[a, '80', 'true']", "['a, b', 80, true]")
    )
    assert list(change(plan, before, after).values()) == [['~ spec.args: [a, "80", "true"] -> ["a, b", 80, true]']]
