"""The rules known for one form: stated by the description, hinted, or learned from refusals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from resthound.model.api import Schema
from resthound.model.constraints import Compare, Fits, Not, Present, Rule
from resthound.model.slots import Location, Slot, Values
from resthound.tester.compose.constraints import phrases
from resthound.tester.compose.constraints.idl import IdlError, parse_idl
from resthound.tester.compose.constraints.solver import Solver, slots_of
from resthound.tester.description.forms import Form, Input

_MOST_RULES = 80
_DOUBT = 0.08  # how often a rule that no success has borne out is ignored, in case it was misread
_RULE_WORDS = re.compile(
    r"must|should|require|only|cannot|can't|exclusive|least|most|between|one of|either|values|max|min"
    r"|base-?64|8601|3339|yyyy|before|after|mandatory|incompatible",
    re.I,
)
_OFFERED = re.compile(r"[`'\"]([\w./:+-]{1,40})[`'\"]|(?:e\.g\.|example:?|such as)\s+([\w./:+-]*\w)", re.I)
_LIMITS = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))


@dataclass(slots=True, eq=False)
class _Entry:
    rule: Rule
    source: str  # "x-dependencies", "description", "error" or "hint"
    borne_out: bool = False


def idl_rules(form: Form) -> Iterator[Rule | str]:
    """Each of the operation's `x-dependencies`, or a warning in its place."""
    for text in form.route.operation.dependencies:
        try:
            yield parse_idl(text, lambda name: form.find([name]) or form.find(name.split(".")))
        except IdlError as error:
            yield f"{form.route.key}: x-dependencies: ignored {text!r}: {error}"


class Rulebook:
    def __init__(self, form: Form) -> None:
        self._form = form
        self._entries: list[_Entry] = []
        self._disproved: list[Rule] = []
        self._refined: dict[tuple[Slot, int], tuple[Schema, Schema]] = {}
        self._heard: list[str] = []
        self.suspicion: Counter[Slot] = Counter()  # optional inputs that refusals have named
        self.unique: set[Slot] = set()  # inputs whose borrowed value a refusal quoted as taken
        self.accept: str | None = None  # the media type to ask for, once a 406 has said so

    def read_description(self) -> None:
        form = self._form
        self.add((rule for rule in idl_rules(form) if not isinstance(rule, str)), "x-dependencies")
        for sentence in phrases.sentences(form.route.operation.description):
            if _RULE_WORDS.search(sentence):
                self.add(phrases.relations(sentence, None, form.mentions), "description")
        for field in form.inputs.values():
            if len(field.slot.inner) <= 2 and _RULE_WORDS.search(field.description):
                self.add(self._stated_by(field), "description")

    def _stated_by(self, field: Input) -> Iterator[Rule]:
        def siblings(text: str) -> list[Slot]:
            return [slot for slot in self._form.mentions(text) if slot.inner[:-1] == field.slot.inner[:-1]]

        if field.slot.pointer.endswith("/0") or not field.slot.name:
            return
        for sentence in phrases.sentences(field.description)[:4]:
            if _RULE_WORDS.search(sentence):
                between = list(phrases.relations(sentence, field.slot, siblings))
                yield from between or phrases.limits(sentence, field.slot, field.kind)

    def add(self, rules: Iterable[Rule], source: str) -> bool:
        """True if any of them was new."""
        before = len(self._entries)
        for rule in rules:
            known = rule in self._disproved or any(entry.rule == rule for entry in self._entries)
            if not known and len(self._entries) < _MOST_RULES and self._is_sensible(rule, source):
                self._entries.append(_Entry(rule, source, borne_out=source == "x-dependencies"))
                self._refined.clear()
        return len(self._entries) > before

    def _is_sensible(self, rule: Rule, source: str) -> bool:
        """Prose may add to the schema but not contradict it; the server's own word may."""
        if source == "x-dependencies":
            return True
        fields = [self._form.inputs.get(slot) for slot in slots_of(rule)]
        if isinstance(rule, Fits):
            schema = self._form.schema_of(rule.slot)
            joined = {**schema, **rule.schema}
            crossed = any(low in joined and high in joined and joined[low] > joined[high] for low, high in _LIMITS)
            decided = {"enum", "const", "pattern", "format", "multipleOf", *rule.schema} & schema.keys()
            return not crossed and (source == "error" or not decided)
        if isinstance(rule, Compare):
            return all(field and field.kind in ("string", "integer", "number") for field in fields)
        if isinstance(rule, Present):
            return True
        needed = [field for field in fields if field and field.required]
        in_path = any(field.slot.location is Location.PATH for field in needed)
        return not in_path and (not needed or (source in ("error", "hint") and not isinstance(rule, Not)))

    def rules(self, random: Random | None = None) -> list[Rule]:
        """Those to keep in the next request; without `random`, all of them."""
        return [each.rule for each in self._entries if each.borne_out or not random or random.random() > _DOUBT]

    def refine(self, slot: Slot, schema: Schema) -> Schema:
        if not self._entries:
            return schema
        key = (slot, id(schema))
        if key not in self._refined:
            more = [e.rule.schema for e in self._entries if isinstance(e.rule, Fits) and e.rule.slot == slot]
            joined = {word: value for part in (schema, *more) for word, value in part.items()} if more else schema
            self._refined[key] = schema, joined
        return self._refined[key][1]

    def accepted(self, values: Values, solver: Solver) -> None:
        """A success bears out the rules that it kept and disproves those that it broke."""
        for entry in list(self._entries):
            if solver.holds(entry.rule, values):
                entry.borne_out = True
            elif not entry.borne_out:
                self._entries.remove(entry)
                self._disproved.append(entry.rule)
                self._refined.clear()

    def hear(self, values: Iterable[str]) -> None:
        self._heard = list(dict.fromkeys([*self._heard, *values]))[-20:]

    def heard(self, field: Input) -> list[str]:
        """Words that the input's description or a refusal offered as values."""
        return [*_offered_in(field.description), *self._heard]


@lru_cache(maxsize=4096)
def _offered_in(description: str) -> tuple[str, ...]:
    listed = phrases.listed_values("one of " + description.partition(": ")[2]) if ": " in description else []
    return (*listed, *(quoted or example for quoted, example in _OFFERED.findall(description)))
