"""Evaluate an MSBuild Condition attribute."""

import operator
import re
from collections.abc import Callable

_REFERENCE = r"[$%@]\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_TOKEN = re.compile(rf"'(?:{_REFERENCE}|[^'])*+'|(?:{_REFERENCE}|[\w.])+|[=!<>]=|\S")
_ORDERINGS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_TRUTHS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_DEEPEST = 50


class Unreadable(Exception):
    """A condition that only MSBuild itself could settle."""


def holds(condition: str, expand: Callable[[str], str], exists: Callable[[str], bool]) -> bool:
    tokens = ["", *reversed(_TOKEN.findall(condition))]

    def took(word: str) -> bool:
        return tokens[-1].lower() == word and bool(tokens.pop())

    def need(word: str) -> None:
        if not took(word):
            raise Unreadable

    def operand() -> str:
        if not re.match(r"'.*'$|[\w$%@.]", tokens[-1], re.S):
            raise Unreadable
        token = tokens.pop()
        return expand(token[1:-1] if token[0] == "'" else token)

    # `live` is false where MSBuild would not look any more, as at the right of `false and`.
    def either(depth: int, live: bool) -> bool:
        result = both(depth, live)
        while took("or"):
            result |= both(depth, live and not result)
        return result

    def both(depth: int, live: bool) -> bool:
        result = single(depth, live)
        while took("and"):
            result &= single(depth, live and result)
        return result

    def single(depth: int, live: bool) -> bool:
        if depth > _DEEPEST:
            raise Unreadable
        if took("!"):
            return not single(depth + 1, live)
        if took("("):
            result = either(depth + 1, live)
            need(")")
            return result
        left = operand()
        if took("("):
            sign, right = "(", operand()
            need(")")
        else:
            sign = tokens.pop() if tokens[-1] in ("==", "!=", *_ORDERINGS) else ""
            right = operand() if sign else ""
        return live and _compare(left, sign, right, exists)

    result = len(tokens) == 1 or either(0, True)
    if len(tokens) > 1:
        raise Unreadable
    return result


def _compare(left: str, sign: str, right: str, exists: Callable[[str], bool]) -> bool:
    left = left.lower()
    if sign == "(" and left in ("exists", "hastrailingslash"):
        return exists(right.strip()) if left == "exists" else right.endswith(("/", "\\"))
    if sign in ("==", "!="):
        return (left == right.lower()) == (sign == "==")
    if sign in _ORDERINGS and all(re.fullmatch(r"\d{1,9}(\.\d{1,9})*", side, re.A) for side in (left, right)):
        versions = [[*map(int, side.split(".")), 0, 0, 0][:4] for side in (left, right)]
        return bool(_ORDERINGS[sign](*versions))
    if not sign and left in _TRUTHS:
        return _TRUTHS[left]
    raise Unreadable
