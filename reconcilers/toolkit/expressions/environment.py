"""Narrows Jinja's sandbox to plain data. An expression reaches no Python attribute, and each of its steps is metered.

A step is one use of an operator, a filter, a test, a method or a function. `jinja.py` compiles expressions for this
environment, and `limits.py` says what a step may cost.
"""

import math
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from functools import partial
from typing import Any

from jinja2 import ChainableUndefined, StrictUndefined, Undefined, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range

from reconcilers.toolkit.expressions.limits import Meter, check_growth
from reconcilers.toolkit.expressions.results import result_as_text
from reconcilers.toolkit.text import quoted

METER = "_meter"  # the variable in which the steps find their meter. No expression may name it.

# These are for HTML and prose, except that `attr` reads attributes, and the result of `random` would never settle.
_OMITTED_FILTERS = "attr e escape forceescape pprint random safe striptags urlize wordwrap xmlattr"
# These filters and tests make nothing and visit nothing, so they need no meter.
_FREE_STEPS = ("default", "d", "length", "count", "first", "last", "defined", "undefined", "none")
_ALLOWED_METHODS = {
    str: "capitalize center count endswith find index isalnum isalpha isdigit islower isupper join ljust lower lstrip "
    "partition removeprefix removesuffix replace rfind rjust rpartition rsplit rstrip split splitlines startswith "
    "strip title upper zfill",
    dict: "get items keys values",
    list: "count index",
}
_LAZY_RESULTS = (Iterator, range, KeysView, ValuesView, ItemsView)  # they must become lists before they can be weighed
_EXACT_FLOATS = 2**53  # below this, a float can stand for each whole number


class _Missing(ChainableUndefined, StrictUndefined):
    """This stands for a field that is missing or null.

    Its own fields are missing too, so that `default` covers any depth. Any other use of it fails.
    """

    __slots__ = ()


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("+", "*", "**", "%"))

    def __init__(self) -> None:
        super().__init__(undefined=_Missing, optimized=False)  # the optimizer would evaluate with no meter
        self.globals = {"range": safe_range, "dict": dict}
        omitted = _OMITTED_FILTERS.split()
        self.filters = {name: function for name, function in self.filters.items() if name not in omitted}
        self.filters["string"] = lambda value: result_as_text(as_plain_data(value))  # true, and not Python's True
        self.tests["none"] = lambda value: value is None or isinstance(value, Undefined)  # a null field is missing

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Undefined):
            return obj
        if isinstance(argument, Undefined):
            return argument
        try:
            value = obj[argument] if isinstance(obj, dict | list | tuple | str) else None
        except (LookupError, TypeError):
            value = None
        if value is None:
            return _Missing(f"there is no field {quoted(str(argument))}", obj, argument)
        return value

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A name after a dot is always a field, and never a Python attribute."""
        return self.getitem(obj, attribute)

    def call(self, context: Context, callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """A method counts as a missing field until it is called. So `spec.items` is never a method by mistake."""
        if isinstance(callee, Undefined):
            return _call_method(context, callee, arguments, keywords)
        return _take_step(context, "", lambda: callee(*arguments, **keywords), None, *arguments)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        apply = self.binop_table[operator]
        if operator == "*" and isinstance(left, int):  # the limits take what is repeated first, and then the count
            return _take_step(context, operator, partial(apply, right, left), right, left)
        return _take_step(context, operator, partial(apply, left, right), left, right)


def _call_method(context: Context, field: Undefined, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls the method that has the name of a missing field. If no such method is allowed, the field is at fault."""
    subject = field._undefined_obj
    name = field._undefined_name
    is_allowed = any(isinstance(subject, owner) and name in names.split() for owner, names in _ALLOWED_METHODS.items())
    if not is_allowed:
        field._fail_with_undefined_error()
    run = partial(getattr(subject, str(name)), *arguments, **keywords)
    if name == "join":  # the limits take the items first, and then the separator, as the filter `join` does
        return _take_step(context, name, run, arguments[0], subject, *keywords.values())
    return _take_step(context, str(name), run, subject, *arguments, *keywords.values())


def _take_step(context: Context, name: str, run: Callable[[], Any], subject: Any, *arguments: Any) -> Any:
    """Runs one step if the limits allow it, and charges for all that the step takes and gives."""
    meter: Meter = context[METER]
    meter.weigh(arguments)
    size = meter.weigh(subject)
    check_growth(name, subject, size, arguments)
    result = run()
    if isinstance(result, _LAZY_RESULTS) and not isinstance(result, Undefined):
        result = list(result)
    meter.weigh(result)
    return result


def _with_meter(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the metered form of one filter or test. `call` runs the unmetered one, by its name."""

    @pass_context
    def metered(context: Context, subject: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(subject, _Missing):  # or a test such as `is true` would just be false
            subject._fail_with_undefined_error()
        run = partial(call, name, subject, args=arguments, kwargs=keywords, context=context)
        # The limit on `replace` takes `old` first, and then `new`.
        by_keyword = (keywords[key] for key in sorted(keywords, reverse=True))
        return _take_step(context, name, run, subject, *arguments, *by_keyword)

    return metered


def _metered_sandbox() -> _Sandbox:
    """Gives a sandbox whose filters and tests are metered, and leave their work to those of a second sandbox."""
    unmetered = _Sandbox()
    sandbox = _Sandbox()
    for name in unmetered.filters.keys() - _FREE_STEPS:
        sandbox.filters[name] = _with_meter(name, unmetered.call_filter)
    for name in unmetered.tests.keys() - _FREE_STEPS:
        sandbox.tests[name] = _with_meter(name, unmetered.call_test)
    return sandbox


def as_plain_data(value: Any) -> Any:
    """Gives a result in JSON's types, without the fields that are null. It fails for what a manifest cannot contain."""
    if isinstance(value, _Missing):
        value._fail_with_undefined_error()
    if value is None or isinstance(value, Undefined):  # from an `if` with no `else`
        return None
    if isinstance(value, dict):
        fields = {key: as_plain_data(item) for key, item in value.items()}
        if not all(isinstance(key, str) for key in fields):
            raise ValueError("a mapping has a key that is not text")
        return {as_plain_data(key): item for key, item in fields.items() if item is not None}
    if isinstance(value, list | tuple):
        return list(map(as_plain_data, value))
    if isinstance(value, str):
        return value.encode().decode()  # this turns Markup into plain text, and fails for half of a surrogate pair
    if isinstance(value, float) and math.isfinite(value):
        is_whole = value.is_integer() and abs(value) < _EXACT_FLOATS
        return int(value) if is_whole else value
    if isinstance(value, int):
        return value
    raise ValueError("the result is no value that a manifest can hold")


ENVIRONMENT = _metered_sandbox()
