"""The CustomResourceDefinitions that ship with the package."""

from importlib.resources import files

NAMES = ("certmerge", "credentialissuerconfig")


def definition(name: str) -> str:
    return files(__name__).joinpath(f"{name}.yaml").read_text(encoding="utf-8")
