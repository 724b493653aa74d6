"""Sends a write on fresh resources between reads of all that it may change, in whichever service that is kept."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from resthound.checks.calls.effects import AFTER, BEFORE, CONTROL, IDLE, TRIAL, Norm, Read, Round, rounds_of
from resthound.checks.calls.side_effects import KIND, Finding, finding
from resthound.model.http import Exchange
from resthound.model.injections import Injection, InjectionKind
from resthound.model.slots import Location
from resthound.spec.routes import Role, Route
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.graph.graph import Graph
from resthound.tester.scripts.experiments import Experiment, Experiments
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import WAYS, Stage, Stager, Way, calls
from resthound.tester.scripts.walking import Walker
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.resources import Resource
from resthound.tester.world.world import World

_MOST_READS = 16
_SETTLING = 1.0  # seconds for queues and late retries, in the rounds that a verdict rests on


class Scene(NamedTuple):
    """A request that is ready to be sent, the reads around it, and what they last showed."""

    draft: Draft
    reads: list[Draft]
    shown: dict[Read, Exchange]


@dataclass(slots=True)
class Subject:
    """A write that works again on fresh resources, and the reads that show its effect."""

    recipe: Sent
    way: Way
    reads: Collection[str] | None = None  # their operations; None for all that there are
    controls: list[Round] = field(default_factory=list)
    last: Done | None = None
    spare: Scene | None = None


@dataclass
class Rounds:
    world: World
    graph: Graph
    composer: Composer
    walker: Walker
    stager: Stager
    experiments: Experiments

    def subject(self, recipe: Sent, pause: float = 0) -> Script[Subject | None]:
        """Two controls, of which the first reads widely and the second only what had changed."""
        for way in dict.fromkeys((self.stager.ways.get(recipe.route, WAYS[0]), *WAYS[:2], WAYS[-1])):
            subject = Subject(recipe, way)
            for _ in range(2):
                control = yield from self.round(self.experiments.survey(), subject, CONTROL, pause=pause)
                if control is None or not control.call.exchange.succeeded:
                    break
                subject.controls.append(control)
                subject.reads = {place.read[0] for place in Norm(subject.controls).changes}
            else:
                return subject
        return None

    def round(
        self,
        experiment: Experiment,
        subject: Subject,
        role: str,
        injection: Injection | None = None,
        instead: Sent | None = None,
        pause: float = 0,
    ) -> Script[Round | None]:
        """`instead` is another request to the same operation. `subject.last` becomes the one that was sent."""
        start, subject.last = len(experiment.sent), None
        is_first_look = not experiment.kind and instead is None
        spare, subject.spare = subject.spare if is_first_look else None, None
        scene = spare or (yield from self._set_up(experiment, subject, instead))
        if scene is None:
            return None
        if role == CONTROL and subject.reads:
            yield from self._read(experiment, scene.reads, IDLE, pause)
        yield from self._read(experiment, () if spare else scene.reads, BEFORE, pause)
        done = subject.last = yield from experiment.send(replace(scene.draft, injection=injection), role)
        if done is None:
            return None
        of_new = list(self._of_resource(done.made, subject.reads))[: _MOST_READS // 4] if done.made else []
        yield from self._read(experiment, [*scene.reads, *of_new], AFTER, pause * (2 if role == TRIAL else 1))
        sent = next(iter(rounds_of(calls(experiment)[start:])), None)
        if sent and spare:
            sent.before = spare.shown
        if sent and is_first_look and (done.route.role is Role.READ or _left_alone(subject, sent)):
            subject.spare = scene._replace(shown=sent.after)
        return sent

    def _set_up(self, experiment: Experiment, subject: Subject, instead: Sent | None) -> Script[Scene | None]:
        original = instead or subject.recipe
        stage = Stage(self.stager, experiment, original.draft.identity)
        draft = yield from stage.prepare(original, Way.HISTORY if instead else subject.way)
        if draft is None or not draft.is_live():
            return None
        return Scene(draft, list(self.reads(draft, self.focus(draft, stage), subject.reads))[:_MOST_READS], {})

    def confirm(
        self, subject: Subject, injection: Injection | None = None, instead: Sent | None = None
    ) -> Script[Finding | None]:
        """The whole of it again, marked for the check and with time to settle."""
        experiment, rounds = self.experiments.begin(KIND), []
        for _ in range(2):
            rounds.append((yield from self.round(experiment, subject, CONTROL, pause=_SETTLING)))
        if all(rounds) and (injection or instead):
            rounds.append((yield from self.round(experiment, subject, TRIAL, injection, instead, _SETTLING)))
        return finding([each for each in rounds if each]) if all(rounds) else None

    def _read(self, experiment: Experiment, reads: Sequence[Draft], role: str, pause: float) -> Script[None]:
        for position, draft in enumerate(reads):
            yield from experiment.send(draft, role, pause=0 if position else pause)

    def focus(self, draft: Draft, stage: Stage) -> list[Resource]:
        """What the request names, the run's own first, and then what those were made with."""
        named = [*reversed(draft.path_resources()), *self.stager.references(draft).values()]
        found = (pick.resource for slot, pick in draft.picks.items() if self.stager.refers(draft, slot))
        return list(dict.fromkeys([*named, *found, *reversed(stage.twins.values())]))

    def reads(self, write: Draft, focus: Sequence[Resource], among: Collection[str] | None = None) -> Iterator[Draft]:
        """Of each resource and its parts, of lists filtered by one, and of the collection that is written to."""
        for resource in focus:
            yield from self._of_resource(resource, among)
        for route in self._readable(among):
            if not route.variables and (draft := self._listing(route, write, focus)):
                yield draft

    def _readable(self, among: Collection[str] | None) -> list[Route]:
        states = (each for key, each in self.world.operations.items() if among is None or key in among)
        return [each.route for each in states if each.recipes and each.route.operation.method == "GET"]

    def _of_resource(self, resource: Resource, among: Collection[str] | None) -> Iterator[Draft]:
        for route in self._readable(among):
            targets = (each.draft.target for each in self.world.operations[route.key].recipes)
            suits = any(each and not each.nouns.isdisjoint(resource.nouns) for each in targets)
            if suits and (draft := self.walker.addressing(route, resource)):
                yield draft

    def _listing(self, route: Route, write: Draft, focus: Sequence[Resource]) -> Draft | None:
        form = self.composer.form(route)
        for slot, wanted in list(form.inputs.items()):
            need = self.graph.need(route, wanted) if slot.location is Location.QUERY else None
            for resource in (each for each in focus if need and need.identifying and each.nouns & set(need.nouns)):
                wish = Wish([resource], combination="required", insist=frozenset({slot}), identity=write.identity)
                draft = self.composer.compose(route, wish)
                if slot in draft.picks and draft.picks[slot].resource is resource:
                    return draft
        nouns = {*write.route.vocabulary, *(noun for each in focus for noun in each.nouns)}
        if nouns.isdisjoint(route.vocabulary):
            return None
        return self.composer.compose(route, Wish(focus, combination="required", identity=write.identity))


def _left_alone(subject: Subject, trial: Round) -> bool:
    """Whether an injected failure is seen to have changed nothing, so that the next can use the same resources."""
    injection, exchange = trial.call.step.injection, trial.call.exchange
    if not (injection and subject.reads and exchange.status >= 500) or injection.kind is InjectionKind.DELAY:
        return False
    norm, effect = Norm(subject.controls), trial.effect()
    return norm.changes.keys().isdisjoint(effect) and not norm.owned_up(effect)
