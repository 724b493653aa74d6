"""Learns from a request that was meant to be valid and was refused: what to change, and which choices to blame."""

import re
from dataclasses import dataclass

from resthound.model.constraints import Present
from resthound.model.http import NOT_FOUND, Response
from resthound.model.slots import BODY, Location, Slot, value_at
from resthound.spec.names import words_in
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.agents import MEDIA_TYPE, Choice, Team
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.constraints.complaints import Lesson, read_refusal
from resthound.tester.compose.constraints.solver import slots_of
from resthound.tester.description.forms import generic
from resthound.tester.graph.graph import Graph
from resthound.tester.tuning import Mechanism, Tuning
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World

_NOT_THERE = frozenset({301, 307, 308, 403, 404, 410})
_ABOUT_MEDIA_TYPE = re.compile(r"content.?type|media.?type", re.I)
_TOKEN = re.compile(r"[^\s\"'`,:()\[\]{}\\]*[^\s\"'`,:()\[\]{}\\.]")


@dataclass
class Refusals:
    tuning: Tuning
    world: World
    graph: Graph
    composer: Composer
    team: Team

    def __post_init__(self) -> None:
        self._called_unique: set[object] = set()

    def learn(self, done: Done, state: OperationState) -> None:
        draft, response = done.draft, done.exchange.response
        if response is None:
            self.team.judge(draft.choices, -1)
            return
        lesson = Lesson(taken=response.status == 409)
        if self.tuning.uses(Mechanism.ERROR_TEXT) and response.status >= 400:
            lesson = read_refusal(response, draft.form, draft.values)
        missing = response.status in _NOT_THERE
        if not state.recipes and not lesson.taken:  # a new name did not help, so it may be a reference after all
            unique = self.composer.rulebook(draft.form).unique
            unique -= {slot for slot in draft.invented if str(value_at(draft.values, slot)) in response.text[:500]}
        wrong_media_type = response.status == 415 or bool(
            _ABOUT_MEDIA_TYPE.search(response.text[:300]) and not lesson.rules
        )
        done.taught = self._take_lesson(lesson, draft, rules_count=not missing)
        done.taught |= lesson.taken and not state.recipes and self._note_unique(draft, response.text[:500])
        done.taught |= self._negotiate(lesson, draft, response.status, wrong_media_type and not missing)
        if (not missing and response.status < 500) or state.nearest is None:
            state.nearest = done
        for resource in () if done.taught else draft.path_resources():
            # Any other refusal shows that the resource is at least there.
            before = resource.refusals.get(done.route.key, 0)
            resource.refusals[done.route.key] = (
                min(before + tuning.NOT_FOUND_DOUBT, tuning.MOST_DOUBT) if missing else max(before, min(before + 1, 2))
            )
        if response.status in NOT_FOUND and state.recipes and (target := draft.target):
            stranger = draft.identity and target.owner and draft.identity != target.owner  # may not be shown it
            target.strikes += not stranger
        if response.status == 404 and draft.route.variables:
            _note_denials(done, response.text[:500])
        blamed = self._blamed(lesson, draft, missing)
        # An operation that nothing has ever satisfied says little about an edge that others share.
        for slot, pick in draft.picks.items() if state.recipes or state.stale < 2 else ():
            if pick.edge and generic(slot) in blamed and (missing or lesson.blamed):
                self.graph.weigh_in(pick.edge, worked=False)
        choices = [
            choice for choice in draft.choices if wrong_media_type or choice.state != (done.route.key, MEDIA_TYPE)
        ]
        self._penalise(
            draft, choices, blamed, explained=done.taught or bool(lesson.blamed) or lesson.taken, missing=missing
        )

    def _penalise(
        self, draft: Draft, choices: list[Choice], blamed: set[Slot], *, explained: bool, missing: bool
    ) -> None:
        optional = any(draft.form.optional_holders(slot) for slot in blamed)
        at_fault = [each for each in choices if each.slot in blamed or (each.slot is None and optional)]
        # One wrong resource or edge, which have blame of their own, is little against taking values from the pool.
        self.team.judge([each for each in at_fault if each.action == "dependency"], -tuning.WRONG_RESOURCE_COST)
        self.team.judge([each for each in at_fault if each.action != "dependency"], -1)
        if not missing:  # the path led somewhere
            found = [each for each in choices if _is_in_path(each.slot) and each.slot in draft.picks.keys() - blamed]
            self.team.judge(found, tuning.PATH_FOUND)
        if not explained:
            others = [each for each in choices if each.slot not in blamed and not _is_in_path(each.slot)]
            self.team.judge(
                others,
                -tuning.UNEXPLAINED_404_COST if missing and draft.route.variables else -tuning.UNEXPLAINED_REFUSAL_COST,
            )

    def _take_lesson(self, lesson: Lesson, draft: Draft, *, rules_count: bool) -> bool:
        rulebook = self.composer.rulebook(draft.form)
        taught = rules_count and rulebook.add(lesson.rules, "error")
        rulebook.hear(lesson.quoted)
        explained = {slot for rule in lesson.rules if taught or isinstance(rule, Present) for slot in slots_of(rule)}
        for slot in () if lesson.taken else dict.fromkeys(lesson.blamed):
            for holder in () if slot in explained else draft.form.optional_holders(slot):
                rulebook.suspicion[holder] += 1
                taught = taught or rulebook.suspicion[holder] == 1
        return taught

    def _note_unique(self, draft: Draft, said: str) -> bool:
        """An organisation's `username` looks like a reference to a user, until the server says that this one exists."""
        unique, tokens = self.composer.rulebook(draft.form).unique, _TOKEN.findall(said)
        texts = {generic(slot): pick.value for slot, pick in draft.picks.items() if slot.within(BODY)}
        quoted = {slot for slot, value in texts.items() if isinstance(value, str) and value in tokens}
        if draft.route.role is not Role.CREATE or len(quoted) != 1 or (draft.form, *quoted) in self._called_unique:
            return False
        self._called_unique.add((draft.form, *quoted))
        unique |= quoted
        return True

    def _negotiate(self, lesson: Lesson, draft: Draft, status: int, wrong_media_type: bool) -> bool:
        """Takes the media type that a 406 offers, or sends a body where the server wants one that is not described."""
        composer, route = self.composer, draft.route
        if status == 406:
            rulebook, options = composer.rulebook(draft.form), [*lesson.media_types, "*/*"]
            position = options.index(rulebook.accept) + 1 if rulebook.accept in options else 0
            rulebook.accept = options[position % len(options)]
            return self.world.operations[route.key].sent <= len(options)
        if wrong_media_type and not route.operation.bodies and route.role is not Role.READ:
            return composer.add_body(route)
        return False

    def _blamed(self, lesson: Lesson, draft: Draft, missing: bool) -> set[Slot]:
        """The inputs whose choices the refusal speaks against."""
        blamed = {slot for slot in lesson.blamed if not (missing and _is_in_path(slot))}
        if lesson.taken:
            needs = {slot: self.graph.need(draft.route, wanted) for slot, wanted in draft.form.inputs.items()}
            blamed |= {slot for slot, need in needs.items() if need and need.own}
            blamed |= (
                set()
                if blamed
                else {slot for slot, need in needs.items() if need and need.attribute and slot.within(BODY)}
            )
        about_the_body = any(slot.within(BODY) for slot in lesson.blamed) or bool(lesson.rules)
        for variable in draft.route.variables:
            pick = draft.picks.get(variable.slot)
            proven = pick and (pick.edge is None or pick.record.shape.place == variable.place)
            trusted = (
                pick
                and pick.edge
                and (pick.edge.experience.trusted or (pick.edge.score > tuning.SURE_EDGE and BODY in draft.values))
            )
            if not proven and (missing or not (trusted or about_the_body)):
                blamed.add(variable.slot)
        return blamed


def notice_renames(done: Done, response: Response) -> None:
    """A redirect to the same path with one value changed means that the old name is of no more use."""
    location = (response.header("location") or "").partition("?")[0].split("/")
    asked = done.exchange.request.path.split("/")
    changed = [old for old, new in zip(reversed(asked), reversed(location), strict=False) if old and old != new]
    for slot, pick in done.draft.picks.items():
        if slot.location is Location.PATH and len(location) >= len(asked) and changed == [str(pick.value)]:
            pick.record.retired = pick.resource.deleted = True


def _note_denials(done: Done, said: str) -> None:
    said = said.replace(done.exchange.request.path, "")
    nouns, tokens = words_in(said), _TOKEN.findall(said)
    named = [each.slot for each in done.route.variables if each.context and each.context[-1] in nouns]
    for slot, pick in done.draft.picks.items():
        if slot.location is Location.PATH and (named == [slot] or str(pick.value) in tokens):
            pick.resource.denials += 1


def _is_in_path(slot: Slot | None) -> bool:
    return slot is not None and slot.location is Location.PATH
