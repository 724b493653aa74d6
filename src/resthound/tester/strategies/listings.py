"""Puts questions to each list. What seems wrong is asked again of fresh items, with the list read before and after."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, TypeVar

from resthound.checks.findings import Finding, Observations
from resthound.checks.listings import kinds, members
from resthound.checks.listings.lists import WHOLE, WHOLE_AGAIN, Listing
from resthound.checks.listings.orders import REVERSED
from resthound.checks.writes.roles import SET_UP
from resthound.model.faults import Check
from resthound.model.slots import value_at
from resthound.spec.routes import Route
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.telling import is_bookkeeping
from resthound.tester.description.keywords import bounds_of, coerced
from resthound.tester.policy import Policy
from resthound.tester.scripts.experiments import Experiment, Experiments, observed
from resthound.tester.scripts.listings import parameters
from resthound.tester.scripts.listings.parameters import Ordering
from resthound.tester.scripts.listings.questions import Filtering, Pages, Question, Sorting
from resthound.tester.scripts.listings.stages import ITEMS, Stage, Stages
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.specimens import Specimens
from resthound.tester.scripts.walking import Walker
from resthound.tester.strategies.agenda import Agenda
from resthound.tester.strategies.strategy import Share, Strategy
from resthound.tester.world.drafts import Done
from resthound.tester.world.world import World

_PER_ROUND = 5  # filters, and orders
_REPEATS = 5  # of suspicions about one list
_GUESSES = 3  # fields to sort by, where the description names none
_SIZE = 2
_Topic = TypeVar("_Topic")


@dataclass(slots=True)
class _Survey:
    lister: Route
    stage: Stage
    whole: Done
    within: Filtering | Sorting | None = None  # a filter or an order that all of its requests carry
    answers: list[tuple[str, Done]] = field(default_factory=list)  # to the latest question

    @property
    def listing(self) -> Listing:
        return Listing(self.whole.exchange)

    def trial(self, question: Question) -> str:
        paged = isinstance(question, Pages) and question.by
        return f"{question.detail}{' in pages' * bool(paged)}{f' with {self.within.detail}' if self.within else ''}"


@dataclass
class Listings(Strategy):
    clock: Clock
    share: Share
    random: Random
    world: World
    policy: Policy
    walker: Walker
    experiments: Experiments
    specimens: Specimens
    stages: Stages

    def __post_init__(self) -> None:
        self._agenda = Agenda[Route](self.clock, self.share, self.random, rounds=2)
        self._is_list: dict[Route, bool] = {}
        self._asked: set[object] = set()
        self._repeated: dict[Route, set[object]] = {}

    def opening(self) -> Script[None] | None:
        lister = self._agenda.next(self._listers)
        return self._survey(lister) if lister else None

    def _listers(self) -> Iterator[Route]:
        for route, state in ((each.route, each) for each in self.world.operations.values()):
            if route.operation.method == "GET" and not route.is_item and state.recipes and self.policy.may_send(route):
                if route not in self._is_list:
                    self._is_list[route] = self.stages.recipe(route) is not None
                if self._is_list[route] and (
                    self.stages.creator(route) or (self._has_parameters(route) and self._has_items(route))
                ):
                    yield route

    def _has_parameters(self, route: Route) -> bool:
        return len(route.operation.parameters) > len(route.variables)

    def _has_items(self, route: Route) -> bool:
        recipe = self.stages.recipe(route)
        return recipe is not None and len(Listing(recipe.exchange).items) > _SIZE

    def _survey(self, lister: Route) -> Script[None]:
        count = ITEMS if self._has_parameters(lister) else 2
        stage = yield from self.stages.stage(lister, self.experiments.survey(), count)
        whole = stage and (yield from stage.ask({}, WHOLE))
        if stage and whole and not whole.ok and (size := parameters.page_size(stage.base.form)):
            stage.base = stage.base.with_literal(size.slot, coerced(size.schema, tuning.MODEST_PAGE))
            whole = yield from stage.ask({}, WHOLE)
        if not (stage and whole and Listing(whole.exchange)):
            return
        survey, asked = _Survey(lister, stage, whole), len(self._asked)
        if len(self._listed(survey)) < len(stage.made) and survey.listing.is_whole:  # it may lag
            survey.whole = (yield from stage.ask({}, WHOLE, tuning.LOOK_AGAIN)) or whole
        listed = self._listed(survey)
        if len(stage.made) == ITEMS and (
            self.stages.learn_hidden(stage.made[0].route, listed) if listed else self.stages.learn_unseen(lister)
        ):
            yield from self._survey(lister)
            return
        if len(survey.listing.items) > _SIZE and survey.listing.is_distinct:
            yield from self._questions(survey)
        if self._agenda.visits[lister] == 1 and len(stage.made) > 1:
            yield from self._membership(survey)
        if (len(survey.listing.items) > _SIZE and len(self._asked) - asked < _PER_ROUND) or count < ITEMS:
            self._agenda.close(lister)

    def _listed(self, survey: _Survey) -> list[int]:
        """Which of our items the list shows."""
        listing, made = survey.listing, enumerate(survey.stage.made)
        return [index for index, each in made if listing.made_by(observed(members.CREATE, each)) is not None]

    def _questions(self, survey: _Survey) -> Script[None]:
        """Each parameter alone, and then those that worked in pairs."""
        form, fields = survey.stage.base.form, parameters.fields_of(survey.listing.items)
        pages = yield from self._paging(survey)
        narrowing: list[Filtering] = []
        for rule in self._new(survey, list(parameters.filters_of(form, fields, survey.stage.base.values))):
            if (yield from self._put(survey, Filtering(rule))) and self._narrows(survey):
                narrowing.append(Filtering(rule))
        sorting: list[Sorting] = []
        orderings = {each.field: each for each in parameters.orderings(form, fields)}
        varied = [each for each in orderings if len(set(map(str, fields[each]))) > 1]
        guesses = sorted(varied, key=lambda each: (is_bookkeeping(each[-1]), type(fields[each][0]) is str))[:_GUESSES]
        for by in self._new(survey, [each for each in varied if orderings[each].documented] or guesses):
            if (yield from self._sorting(survey, orderings[by])):
                sorting.append(Sorting(orderings[by]))
        tied = sorted(sorting, key=lambda each: len(set(map(str, fields[each.ordering.field]))))
        for each in tied[:1] if pages else ():
            assert pages
            yield from self._sorted_pages(survey, each, pages)
        for first in narrowing[:2]:
            others = [each for each in narrowing if each is not first]
            yield from self._within(survey, first, [*filter(None, [pages]), *others[:1]])

    def _sorted_pages(self, survey: _Survey, sorting: Sorting, pages: Pages) -> Script[None]:
        """The same pages also show whether each was sorted on its own."""
        inner = yield from self._within(survey, sorting, [pages])
        role, query = next(iter(sorting.ordering.queries.items()))
        across = replace(pages, kind=kinds.ORDER, role=role, by=sorting.ordering.field, query=query)
        survey.answers = [(role, done) for _, done in inner.answers] if inner else []
        if self._verdict(survey, across):
            yield from self._repeat(survey, across)
        elif survey.answers:
            self._note_sound(survey, across)

    def _new(self, survey: _Survey, topics: Sequence[_Topic]) -> list[_Topic]:
        new = [each for each in topics if (survey.lister, each) not in self._asked][:_PER_ROUND]
        self._asked.update((survey.lister, each) for each in new)
        return new

    def _narrows(self, survey: _Survey) -> bool:
        whole = survey.listing
        return any(0 < len(Listing(done.exchange, whole).items) < len(whole.items) for _, done in survey.answers[:1])

    def _paging(self, survey: _Survey) -> Script[Pages | None]:
        """The way to walk the list, if one gives it rightly. It is wrong only if every way that may be meant is."""
        form, fields = survey.stage.base.form, parameters.fields_of(survey.listing.items)
        size, position = parameters.page_size(form), parameters.position(form)
        if size is None or (size.slot.name,) in fields:  # such as a shirt's
            return None
        count = max(_SIZE, int(bounds_of(size.schema, integer=True)[0] or 0))
        ways = (
            [Pages(size, count, position, each) for each in parameters.numberings(position, count)] if position else []
        )
        ways = ways or [Pages(size, count)]
        first = yield from self._look(survey, ways[0])
        if len(survey.answers) == 0 or not survey.answers[0][1].ok:
            return None
        limit = replace(ways[0], kind=kinds.LIMIT)
        if self._verdict(survey, limit):
            if position and len(ways) > 1 and not (yield from self._look(survey, replace(ways[1], kind=kinds.LIMIT))):
                return None
            yield from self._repeat(survey, limit)
            return None
        self._note_sound(survey, limit)
        for way in ways:
            finding = first if way is ways[0] else (yield from self._look(survey, way))
            if not finding and len(survey.answers) > 1 and all(done.ok for _, done in survey.answers):
                self._note_sound(survey, way)
                return way
        if first:
            yield from self._repeat(survey, ways[0])
        return None

    def _sorting(self, survey: _Survey, ordering: Ordering) -> Script[bool]:
        """Unless the description names the field, the server must be seen to know it, in each way that it is asked."""
        question, whole = Sorting(ordering), survey.listing
        finding = yield from self._look(survey, question)
        answers = [Listing(done.exchange, whole) for _, done in survey.answers]
        if not answers or not all(answers):
            return False
        moved = any(each.keys != whole.keys for each in answers)
        if finding and not ordering.signed and self._is_sorted_unless_reversed(survey, ordering):
            return False  # the minus was a guess, and the server need not know it
        if finding and not ordering.documented:
            query, name = next(iter(ordering.queries.values())), ordering.field[-1]
            unknown = {
                slot: _replaced(value, name, self.specimens.teller.chance.word()) for slot, value in query.items()
            }
            control = (yield from survey.stage.ask(unknown, WHOLE)) if moved else None
            fallback = control and control.ok and Listing(control.exchange, whole).keys
            if not control or (
                fallback and any(each.keys in (fallback, fallback[::-1], whole.keys) for each in answers)
            ):
                return False
        elif finding and not ordering.listed and any(each.keys == whole.keys for each in answers) and moved:
            return False  # one of the two was not in its syntax
        if finding:
            yield from self._repeat(survey, question)
        elif moved:
            self._note_sound(survey, question)
        return moved and not finding

    def _is_sorted_unless_reversed(self, survey: _Survey, ordering: Ordering) -> bool:
        others = replace(survey, answers=[each for each in survey.answers if each[0] != REVERSED])
        return self._verdict(others, Sorting(ordering)) is None

    def _within(
        self, survey: _Survey, context: Filtering | Sorting, questions: Sequence[Question]
    ) -> Script[_Survey | None]:
        """Asks them of the list as that filter or order leaves it. None unless all were answered rightly."""
        stage = self._under(survey.stage, survey.listing, context) if questions else None
        whole = (yield from stage.ask({}, WHOLE)) if stage else None
        if not (stage and whole and Listing(whole.exchange).items):
            return None
        inner = _Survey(survey.lister, stage, whole, context)
        for question in questions:
            if not (yield from self._put(inner, question)):
                return None
        return inner

    def _under(self, stage: Stage, whole: Listing, context: Filtering | Sorting) -> Stage | None:
        if isinstance(context, Sorting):
            return replace(stage, base=stage.asking(next(iter(context.ordering.queries.values()))))
        # A filter that is applied to each page shows best with a value that the first items lack.
        rule, drafts = context.rule, list(context.drafts(stage, whole, self.specimens))
        heads = whole.column(rule.field)[:_SIZE]
        base = min(drafts, key=lambda each: heads.count(value_at(each.values, rule.slot)), default=None)
        return replace(stage, base=base) if base else None

    def _look(self, survey: _Survey, question: Question) -> Script[Finding | None]:
        sent = survey.stage.experiment.sent
        start = len(sent)
        yield from question.ask(survey.stage, survey.listing, self.specimens)
        survey.answers = sent[start:]
        return self._verdict(survey, question)

    def _verdict(self, survey: _Survey, question: Question) -> Finding | None:
        """A first look takes the list to be at rest."""
        seen = [(WHOLE, survey.whole), *survey.answers, (WHOLE_AGAIN, survey.whole)]
        return kinds.VERDICTS.by_kind[question.kind](Observations((observed(*each) for each in seen), question.about))

    def _put(self, survey: _Survey, question: Question) -> Script[bool]:
        """Whether it was answered, and rightly."""
        if (yield from self._look(survey, question)):
            yield from self._repeat(survey, question)
            return False
        answered = bool(survey.answers) and all(done.ok for _, done in survey.answers)
        if answered and (question.kind != kinds.FILTER or self._narrows(survey)):
            self._note_sound(survey, question)
        return answered

    def _note_sound(self, survey: _Survey, question: Question) -> None:
        self.experiments.note_sound(Check.WRONG_LISTING, question.kind, survey.lister.key, survey.trial(question))

    def _begin(self, survey: _Survey, kind: str, question: Question | None = None) -> Experiment | None:
        repeated, fault = self._repeated.setdefault(survey.lister, set()), (kind, question and question.detail)
        if fault in repeated or len(repeated) >= _REPEATS:
            return None
        repeated.add(fault)
        trial, about = (survey.trial(question), question.about) if question else ("", "")
        return self.experiments.suspect(Check.WRONG_LISTING, kind, survey.lister.key, trial, about)

    def _stage(self, survey: _Survey, experiment: Experiment, count: int, role: str = SET_UP) -> Script[Stage | None]:
        stage = yield from self.stages.stage(survey.lister, experiment, count, role)
        if stage and (size := parameters.page_size(stage.base.form)):
            stage.base = stage.base.with_literal(size.slot, value_at(survey.stage.base.values, size.slot))
        return stage

    def _repeat(self, survey: _Survey, question: Question) -> Script[None]:
        """The wait lets an index catch up with the new items."""
        experiment = self._begin(survey, question.kind, question)
        stage = (yield from self._stage(survey, experiment, ITEMS)) if experiment else None
        pause = tuning.LOOK_AGAIN if stage and stage.made else 0
        if stage and survey.within:
            plain = yield from stage.ask({}, SET_UP, pause)
            stage, pause = self._under(stage, Listing(plain.exchange), survey.within) if plain else None, 0
        whole = stage and (yield from stage.ask({}, WHOLE, pause))
        if stage and whole and Listing(whole.exchange):
            yield from question.ask(stage, Listing(whole.exchange), self.specimens)
            yield from stage.ask({}, WHOLE_AGAIN)

    def _membership(self, survey: _Survey) -> Script[None]:
        made, listing, key = survey.stage.made, survey.listing, survey.lister.key
        listed = [made[index] for index in self._listed(survey)]
        if len(listed) == len(made):
            self.experiments.note_sound(Check.WRONG_LISTING, kinds.MISSING, key, "")
        elif listed and listing.is_whole and (experiment := self._begin(survey, kinds.MISSING)):
            stage = yield from self._stage(survey, experiment, 1, members.TWIN)
            if stage and stage.made:
                yield from stage.ask({}, WHOLE)
                yield from experiment.send(self.stages.twin(stage.made[0]), members.CREATE)
                yield from stage.ask({}, WHOLE_AGAIN, tuning.LOOK_AGAIN)
        if not listed or not (deletion := (yield from self._delete(survey.stage, listed[-1]))):
            return
        after = yield from survey.stage.ask({}, WHOLE_AGAIN)
        seen = [(members.CREATE, listed[-1]), (WHOLE, survey.whole), (members.DELETE, deletion), (WHOLE_AGAIN, after)]
        if not after or not members.deleted(Observations(observed(role, done) for role, done in seen if done)):
            self.experiments.note_sound(Check.WRONG_LISTING, kinds.DELETED, key, "")
        elif experiment := self._begin(survey, kinds.DELETED):
            stage = yield from self._stage(survey, experiment, 1, members.CREATE)
            before = stage and stage.made and (yield from stage.ask({}, WHOLE))
            if stage and before and (yield from self._delete(stage, stage.made[0], confirming=True)):
                yield from stage.ask({}, WHOLE_AGAIN, tuning.LOOK_AGAIN_IF_NOTHING_SHOWS)

    def _delete(self, stage: Stage, creation: Done, *, confirming: bool = False) -> Script[Done | None]:
        assert creation.made is not None
        deleters = [each for each in self.world.deleters(creation.made) if self.policy.may_send(each)]
        draft = self.walker.addressing(deleters[0], creation.made) if deleters else None
        reader = self.specimens.reader_at(deleters[0]) if draft and confirming else None
        reading = self.specimens.beside(draft, reader) if draft and reader else None
        done = yield from stage.experiment.send(draft, members.DELETE)
        if done and done.ok:
            yield from stage.experiment.send(reading, members.GONE)
        return done if done and done.ok else None


def _replaced(value: Any, old: str, new: str) -> Any:
    return [each.replace(old, new) for each in value] if isinstance(value, list) else value.replace(old, new)
