"""Jinja's sandbox, narrowed to plain data. An expression reaches no Python attribute, and each step is metered."""

import math
from collections.abc import Callable, Collection, ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import partial
from typing import Any

from jinja2 import ChainableUndefined, StrictUndefined, TemplateSyntaxError, Undefined, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.visitor import NodeTransformer

from reconcilers.toolkit.expressions.expressions import as_text
from reconcilers.toolkit.expressions.limits import Meter, admit
from reconcilers.toolkit.text import quoted, suggestion

# Left out: those for HTML and prose, one that reads attributes, and one whose result would never settle.
_NO_FILTERS = "attr e escape forceescape pprint random safe striptags urlize wordwrap xmlattr"
_FREE = (
    "default",
    "d",
    "length",
    "count",
    "first",
    "last",
    "defined",
    "undefined",
    "none",
)  # they make and visit nothing
_METHODS = {
    str: "capitalize center count endswith find index isalnum isalpha isdigit islower isupper join ljust lower lstrip "
    "partition removeprefix removesuffix replace rfind rjust rpartition rsplit rstrip split splitlines startswith "
    "strip title upper zfill",
    dict: "get items keys values",
    list: "count index",
}
_METER = "_meter"  # a variable that no expression may name
_TRUTH = "_truth"  # a function that no expression may name
_SAYS_NO = ("false", "no", "off", "0")


class _Missing(ChainableUndefined, StrictUndefined):
    """Its fields are missing too, so that `default` covers any depth. Any other use of it fails."""

    __slots__ = ()


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("+", "*", "**", "%"))

    def __init__(self) -> None:
        super().__init__(undefined=_Missing, optimized=False)  # the optimizer would evaluate with no meter
        self.globals = {"range": safe_range, "dict": dict}
        self.filters = {name: each for name, each in self.filters.items() if name not in _NO_FILTERS.split()}
        self.filters["string"] = lambda value: as_text(_plain(value))  # true, and not Python's True
        self.tests["none"] = lambda value: value is None or isinstance(value, Undefined)  # a null field is missing

    def getitem(self, obj: Any, argument: Any) -> Any:
        for part in (obj, argument):
            if isinstance(part, Undefined):
                return part
        try:
            value = obj[argument] if isinstance(obj, dict | list | tuple | str) else None
        except (LookupError, TypeError):
            value = None
        return _Missing(f"there is no field {quoted(str(argument))}", obj, argument) if value is None else value

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call(self, context: Context, callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """A method is a field that is missing until it is called. So `spec.items` is never one by mistake."""
        if not isinstance(callee, Undefined):
            return _metered(context, "", lambda _: callee(*arguments, **keywords), None, *arguments)
        subject, name = callee._undefined_obj, callee._undefined_name
        if not any(isinstance(subject, kind) and name in names.split() for kind, names in _METHODS.items()):
            callee._fail_with_undefined_error()
        method = partial(getattr(subject, str(name)), *arguments, **keywords)
        if name == "join":  # as the filter has it
            subject, arguments = arguments[0], (subject,)
        return _metered(context, str(name), lambda _: method(), subject, *arguments, *keywords.values())

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "*" and isinstance(left, int):
            left, right = right, left
        return _metered(context, operator, lambda _: self.binop_table[operator](left, right), left, right)


def _metered(context: Context, step: str, take: Callable[[Any], Any], subject: Any, *arguments: Any) -> Any:
    meter: Meter = context[_METER]
    meter.weigh(arguments)
    admit(step, subject, meter.weigh(subject), arguments)
    result = take(subject)
    if isinstance(result, Iterator | range | KeysView | ValuesView | ItemsView) and not isinstance(result, Undefined):
        result = list(result)
    meter.weigh(result)
    return result


def _with_meter(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
    @pass_context
    def metered(context: Context, subject: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(subject, _Missing):  # or a test such as `is true` would just be false
            subject._fail_with_undefined_error()
        take = partial(call, name, args=arguments, kwargs=keywords, context=context)
        named = (value for _, value in sorted(keywords.items(), reverse=True))  # old before new
        return _metered(context, name, take, subject, *arguments, *named)

    return metered


_UNMETERED, _JINJA = _Sandbox(), _Sandbox()
_JINJA.filters |= {name: _with_meter(name, _UNMETERED.call_filter) for name in _JINJA.filters if name not in _FREE}
_JINJA.tests |= {name: _with_meter(name, _UNMETERED.call_test) for name in _JINJA.tests if name not in _FREE}


class _Joining(NodeTransformer):
    """The sandbox has no hook for `~`."""

    def visit_Concat(self, node: nodes.Concat) -> nodes.Filter:  # noqa: N802
        return nodes.Filter(nodes.List(list(map(self.visit, node.nodes))), "join", [], [], None, None)


def _as_condition(node: nodes.Expr) -> nodes.Expr:
    """Has each value whose truth decides a condition checked first."""
    if isinstance(node, nodes.And | nodes.Or):
        return type(node)(_as_condition(node.left), _as_condition(node.right))
    if isinstance(node, nodes.Not):
        return nodes.Not(_as_condition(node.node))
    if isinstance(node, nodes.CondExpr):
        otherwise = node.expr2 and _as_condition(node.expr2)
        return nodes.CondExpr(_as_condition(node.test), _as_condition(node.expr1), otherwise)
    if isinstance(node, nodes.Compare | nodes.Test):
        return node
    return nodes.Call(nodes.Name(_TRUTH, "load"), [node], [], None, None)


def _truth(value: Any) -> bool:
    """Labels and annotations are always text, and Jinja would take the text "false" for true."""
    if isinstance(value, str) and value.strip().lower() in _SAYS_NO:
        raise ValueError(f"it gives the text {quoted(value)}, which is not false: compare the text, as in == 'true'")
    return bool(_plain(value))


class BadSyntax(ValueError):
    pass


def compile_expression(
    text: str, variables: Collection[str], *, is_condition: bool
) -> Callable[[Mapping[str, Any], Meter], Any]:
    try:
        tree = _JINJA.parse(f"{{{{ {text} }}}}")
        match tree.body:
            case [nodes.Output(nodes=[expression])]:
                _check_names(tree, variables)
            case _:
                raise BadSyntax("it is more than one expression")
        if is_condition:
            expression = _as_condition(expression)
        assignment = nodes.Assign(nodes.Name("result", "store"), _Joining().visit(expression))
        template = _JINJA.from_string(nodes.Template([assignment]).set_lineno(1).set_environment(_JINJA))  # type: ignore[arg-type]
    except TemplateSyntaxError as fault:
        raise BadSyntax(str(fault.message).replace("end of print statement", "the end")) from None
    except (RecursionError, SyntaxError, MemoryError):  # the last two are from Python's own parser
        raise ValueError("it is nested too deeply") from None

    def evaluate(scope: Mapping[str, Any], meter: Meter) -> Any:
        context = template.make_module({**_JINJA.globals, **scope, _METER: meter, _TRUTH: _truth}, shared=True)
        meter.weigh(result := context.result)  # type: ignore[attr-defined]
        return _plain(result)

    return evaluate


def _check_names(tree: nodes.Template, variables: Collection[str]) -> None:
    for node in tree.find_all((nodes.Name, nodes.Filter, nodes.Test)):
        what, name = type(node).__name__.lower(), node.name  # type: ignore[attr-defined]
        known = {"name": {*variables, *_JINJA.globals}, "filter": set(_JINJA.filters), "test": set(_JINJA.tests)}[what]
        if name not in known:
            after_dash = any(minus.right is node for minus in tree.find_all(nodes.Sub))
            advice = "write a key with a dash as in labels['cost-center']" if after_dash else suggestion(name, known)
            raise ValueError(f"there is no {what} {quoted(name)}; {advice}")


def _plain(value: Any) -> Any:
    """As JSON has it. A field that is null is left out."""
    if isinstance(value, _Missing):
        value._fail_with_undefined_error()
    if value is None or isinstance(value, Undefined):  # from an `if` with no `else`
        return None
    if isinstance(value, dict):
        fields = {key: _plain(item) for key, item in value.items()}
        if not all(isinstance(key, str) for key in fields):
            raise ValueError("a mapping has a key that is not text")
        return {_plain(key): item for key, item in fields.items() if item is not None}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, str):
        return value.encode().decode()  # no longer Markup, and with no half of a surrogate pair
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, int):
        return value
    raise ValueError("the result is no value that a manifest can hold")
