from deployer import Deployer

from reconcilers.testing import run


def namespace(name, labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def test_a_team_has_an_account_for_as_long_as_it_has_the_label():
    deployer = Deployer(account_name="ci")
    result = run(deployer, [namespace("shop", {"acme.example/team": "shop"}), namespace("monitoring", {})])
    assert result.changes == ["create ServiceAccount shop/ci"]
    assert run(deployer, result.objects).changes == []

    del result.get("v1/Namespace", "shop")["metadata"]["labels"]["acme.example/team"]
    assert run(deployer, result.objects).changes == ["delete ServiceAccount shop/ci"]
