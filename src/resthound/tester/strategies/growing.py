"""Grows a collection step by step and reads it each time, so that the spans show whether the work grows with it."""

from dataclasses import dataclass

from msgspec.structs import replace

from resthound.checks.calls.repetition import ADD, COUNT, ENOUGH_ITEMS, GROWTH, LISTED, list_sizes
from resthound.model.slots import Location, Slot, value_at
from resthound.model.statements import statement_of
from resthound.model.steps import Intent
from resthound.model.trees import is_call
from resthound.spec.routes import Role, Route
from resthound.tester.scripts.experiments import Experiment, Experiments
from resthound.tester.scripts.rounds import Rounds
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import WAYS, Stage, Stager
from resthound.tester.span_watch import SpanWatch
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState

_BATCHES = (1, 2, 2)
_MOST_READS = 6
_TURNS_TO_WAIT = 25  # requests to an operation, by when the reads around it have mostly been reached
_TRIES = 2


@dataclass
class Growing(Strategy):
    watch: SpanWatch
    stager: Stager
    rounds: Rounds
    experiments: Experiments

    def __post_init__(self) -> None:
        self._tries: dict[Route, int] = {}
        self._lengthened: set[Route] = set()
        self._listing: dict[Route, tuple[Done, Slot]] = {}  # a request that lists resources, and where

    def on_reply(self, done: Done) -> None:
        is_wanted = done.ok and done.draft.intent is Intent.VALID and done.route not in self._lengthened
        if is_wanted and (place := _list_of_references(done.draft)):
            self._listing.setdefault(done.route, (done, place))

    def on_turn(self, state: OperationState) -> Script[None] | None:
        for route, (recipe, place) in self._listing.items() if self.watch.has_spans else ():
            if self._fetches(recipe):
                self._lengthened.add(route)
                del self._listing[route]
                return self._lengthen(recipe, place)
        tries = self._tries.get(state.route, 0)
        if not self.watch.has_spans or state.route.role is not Role.CREATE or tries >= _TRIES:
            return None
        if state.sent < _TURNS_TO_WAIT * (tries + 1) or not any(map(self._shows_work, state.recipes)):
            return None
        self._tries[state.route] = tries + 1
        recipes = self.stager.recipes(state.route)
        return self._grow(
            max(recipes[::-1] if tries else recipes, key=lambda each: len(self.stager.references(each.draft)))
        )

    def _shows_work(self, done: Done) -> bool:
        return any(is_call(span) or statement_of(span) for span in self.watch.tree(done.exchange.trace_id).spans)

    def _fetches(self, done: Done) -> bool:
        return any(is_call(span) and span.method == "GET" for span in self.watch.tree(done.exchange.trace_id).spans)

    def _lengthen(self, recipe: Done, place: Slot) -> Script[None]:
        """Sends it with one, two and three items in its list, each about a thing of its own."""
        experiment, way = self.experiments.begin(GROWTH), self.stager.ways.get(recipe.route, WAYS[0])
        first, items, picks = place.child(0), [], {}
        for position in range(len(_BATCHES)):
            draft = yield from Stage(self.stager, experiment, recipe.draft.identity).prepare(recipe, way)
            if draft is None:
                return
            items.append(value_at(draft.values, first))
            for slot, pick in draft.picks.items():
                if slot.within(first):
                    picks[Slot.of(slot.location, *place.tokens, position, *slot.tokens[len(first.tokens) :])] = pick
            draft = draft.with_literal(place, list(items))
            done = yield from experiment.send(replace(draft, picks={**draft.picks, **picks}), LISTED)
            if not (done and done.ok):
                return

    def _grow(self, recipe: Done) -> Script[None]:
        experiment = self.experiments.begin(GROWTH)
        stage = Stage(self.stager, experiment, recipe.draft.identity)
        if not (first := (yield from stage.repeat(recipe, ADD))):
            return
        focus = [each for each in self.rounds.focus(first.draft, stage) if each is not first.made]
        reads: list[Draft] = list(self.rounds.reads(first.draft, focus))
        reads.sort(key=lambda each: each.route.home != recipe.route.home)
        for position, batch in enumerate(_BATCHES):
            for _ in range(batch if position else 0):
                if not (yield from self._add(experiment, stage, recipe)):
                    return
            counted = []
            for read in reads[:_MOST_READS]:
                done = yield from experiment.send(read, COUNT)
                # A long list shows it without an experiment, and may not grow past its page.
                if (
                    done
                    and done.ok
                    and (position or max(list_sizes(done.exchange.response).values(), default=0) < ENOUGH_ITEMS)
                ):
                    counted.append(read)
            if not (reads := counted):
                break
        self._tries[recipe.route] = _TRIES

    def _add(self, experiment: Experiment, stage: Stage, recipe: Done) -> Script[bool]:
        """If it is refused, as a second line for one product may be, then with other things in its body."""
        way = self.stager.ways.get(recipe.route, WAYS[0])
        done = yield from experiment.send(stage.rebuilt(recipe.draft, way), ADD)
        if done and not done.ok and (named := self.stager.references(recipe.draft)):
            other = Stage(self.stager, experiment, stage.identity)
            kept = recipe.draft.path_resources() or list(named.values())[:1]
            other.lent = {each: stage.twins[each] for each in kept if each in stage.twins}
            done = yield from experiment.send((yield from other.prepare(recipe, way)), ADD)
        return bool(done and done.ok)


def _list_of_references(draft: Draft) -> Slot | None:
    """A list in the body whose first item names a resource of ours, as an order's lines name products."""
    for slot, pick in draft.picks.items():
        if slot.location is Location.BODY and "0" in slot.tokens and pick.resource.birth:
            return Slot.of(Location.BODY, *slot.tokens[: slot.tokens.index("0")])
    return None
