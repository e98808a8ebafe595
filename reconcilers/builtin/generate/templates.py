"""A template is a parsed manifest with expressions in its text. Results go into it as values, and are never parsed."""

from collections.abc import Callable, Iterator
from typing import Any

from reconcilers.toolkit import BadInput
from reconcilers.toolkit.expressions.expressions import OPEN, Expression, Scope, split
from reconcilers.toolkit.expressions.faults import BadTemplate, BadText
from reconcilers.toolkit.expressions.results import result_as_text
from reconcilers.toolkit.objects import (
    CONFIG_MAP,
    NAMESPACE,
    RBAC,
    SECRET,
    Kind,
    Manifest,
    Obj,
    check_shape,
    dig,
    is_mark,
    namespace_name,
    object_name,
    path_segment,
    without_server_fields,
)
from reconcilers.toolkit.text import quoted

Fill = Callable[[Scope], Any]


class Template:
    def __init__(self, manifest: Manifest) -> None:
        """Raises BadInput."""
        self._manifest, self.place = manifest, manifest.place()
        self.kind = self._kind()
        self.written: Obj = without_server_fields(manifest.value)
        try:
            self._fill = _compile(self.written, manifest)
            self._check_written()
        except BadText as fault:
            raise BadInput(f"{manifest.place(fault.expression)}: {fault}") from None
        except ValueError as cause:
            raise BadInput(f"{self.place}: {cause}") from None

    def render(self, scope: Scope, namespace: str | None) -> Obj:
        """`namespace` is for one that names none. It is None if the kind has no namespaces."""
        obj: Obj = self._fill(scope)
        try:
            self._check_data(obj)
            self._check_shape(obj)
            return obj | {"metadata": self._metadata(obj["metadata"], namespace)}
        except ValueError as cause:
            raise BadTemplate(f"{self.place}: {cause}") from None

    def _kind(self) -> Kind:
        api_version, name = (dig(self._manifest.value, [key]) for key in ("apiVersion", "kind"))
        if not (isinstance(api_version, str) and isinstance(name, str)):
            raise BadInput(f"{self.place}: this is no manifest, as it lacks apiVersion or kind")
        if api_version.startswith("kustomize.config.k8s.io/"):
            raise BadInput(f"{self.place}: kustomize is not run: name its resources, or a file with its output")
        for text in (api_version, name):
            if OPEN in text:
                raise BadInput(f"{self._manifest.place(text)}: apiVersion and kind cannot have an expression")
        try:
            return Kind.parse(f"{api_version}/{name}")
        except ValueError as cause:
            raise BadInput(f"{self.place}: {cause}") from None

    def _check_written(self) -> None:
        """What is wrong whatever the source is."""
        metadata = self.written.get("metadata")
        self._check_data(self.written)
        if not (dig(metadata, ["name"]) or has_expression(metadata)):
            raise ValueError("metadata.name is missing")
        if not has_expression(self.written):
            self._check_shape(self.written)
            path_segment(self.written["metadata"]["name"])

    def _check_data(self, obj: Obj) -> None:
        if self.kind == SECRET and obj.keys() & {"data", "stringData"}:
            raise ValueError(
                "a template must not hold a Secret's data: keep it in a Secret of its own, and copy that with mirror"
            )
        texts = [("metadata", "labels"), ("metadata", "annotations"), *([("data",)] * (self.kind == CONFIG_MAP))]
        for path in texts:
            for key, value in found.items() if isinstance(found := dig(obj, path), dict) else ():
                if not isinstance(value, str):
                    advice = "quote it, or end its expression with | string"
                    raise ValueError(f"in {'.'.join(path)}, the value of {quoted(key)} is not text: {advice}")

    def _check_shape(self, obj: Obj) -> None:
        try:
            check_shape(obj)
        except ValueError as cause:
            raise ValueError(f"this is not a valid {self.kind.name}: {cause}{self._origin('name')}") from None

    def _metadata(self, written: Obj, namespace: str | None) -> Obj:
        """Less our marks and any owners, which a manifest from `kubectl get` has."""
        metadata = {key: value for key, value in written.items() if key not in ("namespace", "ownerReferences")}
        for field in ("labels", "annotations"):
            metadata[field] = {key: text for key, text in written.get(field, {}).items() if not is_mark(key)}
        self._check_name("name", metadata["name"], self._name_rule())
        if namespace is not None:
            if not (namespace or "namespace" in written):
                raise ValueError("it needs metadata.namespace, as its source is in no namespace")
            metadata["namespace"] = written.get("namespace", namespace)
            self._check_name("namespace", metadata["namespace"], namespace_name)
        return metadata

    def _name_rule(self) -> Callable[[str], str]:
        """Some kinds allow more than a DNS name. A name that is written out is left for the server to judge."""
        if self.kind.group == RBAC or not self._origin("name"):
            return path_segment
        return namespace_name if self.kind == NAMESPACE else object_name

    def _check_name(self, key: str, name: str, rule: Callable[[str], str]) -> None:
        try:
            rule(name)
        except ValueError as cause:
            raise ValueError(f"{cause}{self._origin(key)}") from None

    def _origin(self, key: str) -> str:
        metadata = self.written["metadata"]
        text = metadata if isinstance(metadata, str) else str(dig(metadata, [key]))
        return f" (the {key} is {text})" if OPEN in text else ""


def _compile(value: Any, manifest: Manifest) -> Fill:
    """All the objects of a template share its parts that have no expression."""
    if not has_expression(value):
        return lambda _: value
    if isinstance(value, dict):
        fields = [(_compile(key, manifest), _compile(item, manifest)) for key, item in value.items()]
        return lambda scope: _mapping(_named(fields, scope), manifest)
    if isinstance(value, list):
        items = [_compile(item, manifest) for item in value]
        return lambda scope: [filled for item in items if (filled := item(scope)) is not None]
    parts = list(split(value, manifest.place))
    if len(parts) == 1 and isinstance(parts[0], Expression):
        return parts[0].evaluate
    return lambda scope: _text(parts, scope)


def _text(parts: list[str | Expression], scope: Scope) -> str:
    text = "".join(part if isinstance(part, str) else result_as_text(part.evaluate(scope)) for part in parts)
    scope.meter.charge(sum(len(part) for part in parts if isinstance(part, str)))
    return text


def _named(fields: list[tuple[Fill, Fill]], scope: Scope) -> Iterator[tuple[str, Any]]:
    return ((result_as_text(name), item(scope)) for key, item in fields if (name := key(scope)) is not None)


def _mapping(fields: Iterator[tuple[str, Any]], manifest: Manifest) -> Obj:
    filled: Obj = {}
    for key, value in fields:
        if key in filled:
            raise BadTemplate(f"{manifest.place()}: an expression gives the key {quoted(key)}, which is there already")
        if value is not None:
            filled[key] = value
    return filled


def has_expression(value: Any) -> bool:
    if isinstance(value, dict):
        return any(OPEN in key or has_expression(item) for key, item in value.items())
    return any(map(has_expression, value)) if isinstance(value, list) else isinstance(value, str) and OPEN in value
