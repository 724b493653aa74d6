"""Reads the Inter-parameter Dependency Language of `x-dependencies` (Martin-Lopez et al., 2021)."""

import re
from collections.abc import Callable
from typing import Any, cast

from resthound.model.constraints import (
    Arithmetic,
    Comparator,
    Compare,
    Fits,
    Moment,
    Not,
    Present,
    Rule,
    Term,
    all_of,
    all_or_none,
    any_of,
    implies,
    only_one,
    zero_or_one,
)
from resthound.model.slots import Slot

_TOKEN = re.compile(r"""\s*('[^']*'|"[^"]*"|\[[^\]]*\]+|\d+\.\d+|[\w.]+|<=|>=|==|!=|\S)""")
_NUMBER = re.compile(r"\d{1,30}(\.\d+)?", re.ASCII)
_FUNCTIONS = {"Or": any_of, "OnlyOne": only_one, "AllOrNone": all_or_none, "ZeroOrOne": zero_or_one}
_COMPARATORS = ("<", "<=", ">", ">=", "==", "!=")
_WILDCARDS = str.maketrans({mark: f"\\{mark}" for mark in "^$\\.+()[]{}|"} | {"*": ".*", "?": "."})
_MOST_BRACKETS = 12  # a bracket may open a predicate or a sum, so nesting costs re-reading


class IdlError(ValueError):
    pass


def parse_idl(text: str, find: Callable[[str], Slot | None]) -> Rule:
    """One dependency. AND and OR have equal precedence and nest to the right, as in the language's grammar."""
    tokens = _TOKEN.findall(text.strip().rstrip(";"))
    if tokens.count("(") > _MOST_BRACKETS or len(tokens) > 300:
        raise IdlError("it is too long")
    parser = _Parser(tokens, find)
    if parser.take("IF"):
        condition = parser.predicate()
        parser.expect("THEN")
        rule: Rule = implies(condition, parser.predicate())
    else:
        rule = parser.predicate()
    parser.expect("")
    return rule


class _Parser:
    def __init__(self, tokens: list[str], find: Callable[[str], Slot | None]) -> None:
        self.tokens = tokens
        self.find = find
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead] if self.at + ahead < len(self.tokens) else ""

    def next(self) -> str:
        self.at += 1
        return self.peek(-1)

    def take(self, *wanted: str) -> bool:
        found = self.peek() in wanted
        self.at += found
        return found

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            raise IdlError(f"expected {wanted or 'the end'} but found {self.peek() or 'the end'}")

    def predicate(self) -> Rule:
        first = self.clause()
        if self.take("AND"):
            return all_of(first, self.predicate())
        return any_of(first, self.predicate()) if self.take("OR") else first

    def clause(self) -> Rule:
        if self.take("NOT"):
            return Not(self.clause())
        if self.peek() in _FUNCTIONS and self.peek(1) == "(":
            function = _FUNCTIONS[self.next()]
            self.expect("(")
            arguments = [self.predicate()]
            while self.take(","):
                arguments.append(self.predicate())
            self.expect(")")
            return function(*arguments)
        start = self.at
        if self.take("("):
            inner = self.bracketed_predicate()
            if inner is not None:
                return inner
            self.at = start
        return self.comparison()

    def bracketed_predicate(self) -> Rule | None:
        try:
            inner = self.predicate()
            self.expect(")")
        except IdlError:
            return None
        return None if self.peek() in (*_COMPARATORS, "+", "-", "*", "/") else inner

    def comparison(self) -> Rule:
        left = self.sum()
        if isinstance(left, Slot):
            if self.take("LIKE"):
                pattern = self.next()[1:-1].translate(_WILDCARDS)
                return all_of(Present(left), Fits(left, {"pattern": f"^{pattern}$"}))
            if self.peek() == "==" and (self.peek(1)[:1] in ("'", '"') or self.peek(1) in ("true", "false")):
                return all_of(Present(left), Fits(left, {"enum": self.literals()}))
            if self.peek() not in _COMPARATORS:
                return Present(left)
        if not self.take(*_COMPARATORS):
            raise IdlError(f"expected a comparison but found {self.peek() or 'the end'}")
        comparator = cast(Comparator, self.peek(-1))
        right = self.sum()
        rule = Compare(left, comparator, right)
        return all_of(Present(left), rule) if isinstance(left, Slot) and isinstance(right, int | float) else rule

    def literals(self) -> list[Any]:
        found: list[Any] = []
        while self.take("|" if found else "=="):
            token = self.next()
            found.append(token == "true" if token in ("true", "false") else token[1:-1])
        return found

    def sum(self) -> Term:
        term = self.product()
        while self.take("+", "-"):
            term = Arithmetic(term, "+" if self.peek(-1) == "+" else "-", self.product())
        return term

    def product(self) -> Term:
        term = self.operand()
        while self.take("*", "/"):
            term = Arithmetic(term, "*" if self.peek(-1) == "*" else "/", self.operand())
        return term

    def operand(self) -> Term:
        if self.take("("):
            term = self.sum()
            self.expect(")")
            return term
        sign = -1 if self.take("-") else 1
        token = self.next()
        if _NUMBER.fullmatch(token):
            return sign * (float(token) if "." in token else int(token))
        slot = self.find(token[1:-1] if token.startswith("[") else token) if token else None
        if slot is None and token.lower() in ("today", "now"):  # our addition to the language
            return Moment.NOW
        if slot is None:
            raise IdlError(f"{token!r} is no parameter of the operation")
        return slot
