"""Values computed from others in the same cell, such as `${scenario.n} / 2`."""

import ast
import functools
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simstudy.config.tree import leaves
from simstudy.errors import StudyError, unknown

REFERENCE = re.compile(r"\$\{([\w.]+)\}")
OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
}
FUNCTIONS: dict[str, Callable[..., float]] = {
    function.__name__: function
    for function in (math.sqrt, math.log, math.exp, math.floor, math.ceil, round, min, max)
}


def derived_values(tree: dict[str, Any]) -> dict[str, Any]:
    """The value of every dotted key of `tree` that refers to others."""
    flat = dict(leaves(tree))
    return {
        key: _resolve(key, flat, ())
        for key, value in flat.items()
        if _is_derived(value) and "_about_" not in key
    }


def _is_derived(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_derived, value))
    return isinstance(value, str) and "${" in value


def _resolve(key: str, flat: dict[str, Any], pending: tuple[str, ...]) -> Any:
    if key not in flat:
        raise unknown(f"key (in the value of '{pending[-1]}')", key, flat)
    if key in pending:
        raise StudyError(f"'{key}' is derived from itself")
    return _evaluate(key, flat[key], lambda other: _resolve(other, flat, (*pending, key)))


def _evaluate(key: str, text: Any, lookup: Callable[[str], Any]) -> Any:
    if not _is_derived(text):
        return text
    if isinstance(text, list):
        return [_evaluate(key, item, lookup) for item in text]
    if whole := REFERENCE.fullmatch(text):
        return lookup(whole[1])
    values = {name: lookup(name) for name in REFERENCE.findall(text)}
    try:
        if values and all(isinstance(value, int | float) for value in values.values()):
            formula = _parse(REFERENCE.sub(lambda match: f"({values[match[1]]})", text))
            if formula is not None:
                # Twelve digits, so that 0.07 * 100 is the whole number that it looks like.
                number = float(f"{_arithmetic(formula):.12g}")
                return int(number) if number.is_integer() else number
        filled = REFERENCE.sub(lambda match: str(values[match[1]]), text)
        return OmegaConf.create({"value": filled}).value
    except (ArithmeticError, ValueError, TypeError, OmegaConfBaseException) as error:
        raise StudyError(f"cannot compute {key}={text}: {str(error).splitlines()[0]}") from None


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        return None


def _arithmetic(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_arithmetic(left), _arithmetic(right))
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_arithmetic(operand))
        case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
            return FUNCTIONS[name](*map(_arithmetic, arguments))
    raise ValueError(f"only numbers, + - * / // ** and {', '.join(FUNCTIONS)} can be used")
