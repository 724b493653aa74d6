"""The tester's mind: `propose` gives the next request and `observe` takes its result. No I/O."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from resthound.model.http import Exchange
from resthound.model.steps import Intent
from resthound.model.traces import Span
from resthound.tester.agents import Choice
from resthound.tester.campaign import Brief, Campaign, Script
from resthound.tester.drafts import Done, Draft
from resthound.tester.forgetting import Forgetter
from resthound.tester.guard import is_destructive
from resthound.tester.learner import Learner
from resthound.tester.routes import Role, Route
from resthound.tester.scripts.aiming import aim, catch_up, uncovered, vary
from resthound.tester.scripts.cleaning import clean_up, leftovers
from resthound.tester.scripts.probing import exhaustion, family, probe
from resthound.tester.scripts.reaching import is_starved, reach
from resthound.tester.scripts.recovery import Watch
from resthound.tester.scripts.sequences import disorder
from resthound.tester.scripts.shrinking import shrink
from resthound.tester.scripts.trying import next_trial, try_out
from resthound.tester.settings import Mechanism
from resthound.tester.shedding import Shedder
from resthound.tester.standings import Standing

# Shares of the budget that these may take at most.
_SHRINKING, _CLEANING = 0.04, 0.35
_LATE = 0.8  # deleting what was there before starves later requests, so it waits for this much of the budget
_REVIEW_EVERY = 50  # requests
_IDLE_LIMIT = 2000  # scripts in a row that send nothing, before there is taken to be nothing left to send


@dataclass(slots=True, eq=False)
class Turn:
    """A script, paused at the request that it wants sent."""

    script: Script[None]
    scheduled: Choice | None = None
    draft: Draft | None = None
    result: Done | None = None
    alone: bool = False  # nothing else is sent while it runs


def _first_pass_order(route: Route) -> tuple[int, int, int]:
    """Plain reads show what exists. Then level by level, making before reading; whatever destroys comes last."""
    depth = len({variable.collection for variable in route.variables})
    if route.role is Role.DELETE or is_destructive(route):
        return 2, route.role is Role.DELETE, -depth
    return int(route.role is not Role.READ or depth > 0), depth, route.role is not Role.CREATE


class Explorer:
    def __init__(self, brief: Brief) -> None:
        self.campaign = Campaign(brief)
        self._learner = Learner(self.campaign)
        self._shedder = Shedder()
        self._forgetter = Forgetter(self.campaign)
        self._watch = Watch(self.campaign)
        self._first_pass = deque(sorted(self.campaign.routes.values(), key=_first_pass_order))
        self._postponed = [route for route in self._first_pass if self.campaign.guard.must_wait(route)]
        self._waiting: deque[Turn] = deque()
        self._alone: Turn | None = None
        self._spent: Counter[Intent] = Counter()
        self._reserve = 0
        self._cleaning = False
        self._families: Counter[object] = Counter()
        self._weighed: set[Standing] = set()

    def propose(self, progress: float, remaining: float) -> Turn | None:
        """None when there is nothing to send just now. `remaining` is about how many requests are left."""
        campaign = self.campaign
        campaign.guard.progress = progress
        campaign.team.decay(progress)
        if not campaign.guard.late and (progress >= _LATE or remaining <= self._reserve + 10 * len(self._postponed)):
            campaign.guard.late = True
            self._waiting.extend(Turn(catch_up(campaign, route)) for route in self._postponed if not self._cleaning)
        if remaining <= self._reserve or progress >= 1:
            self.wind_down()
        for _ in range(_IDLE_LIMIT):
            if campaign.notes.stopped or (self._alone and self._alone not in self._waiting):
                return None
            turn = self._alone or (self._waiting[0] if self._waiting else self._start())
            if turn is None:
                return None
            if turn in self._waiting:
                self._waiting.remove(turn)
            if self._advance(turn):
                return turn
        self.wind_down()
        return self.propose(progress, remaining) if self._waiting else None

    def wind_down(self) -> None:
        """Ends the search. Only cleaning up follows."""
        if not self._cleaning:
            self._cleaning = True
            self._waiting = deque(turn for turn in self._waiting if turn.alone)
            if self.campaign.brief.clean_up:
                self._waiting.append(Turn(clean_up(self.campaign)))

    def observe(self, turn: Turn, exchange: Exchange) -> None:
        assert turn.draft is not None
        campaign = self.campaign
        done, fresh = self._learner.observe(turn.draft, exchange, turn.scheduled)
        turn.result = done
        self._spent[turn.draft.intent] += 1
        if turn.alone or not self._cleaning or turn.draft.intent is Intent.CLEAN_UP:
            self._waiting.appendleft(turn)
        if fresh and not self._cleaning and not turn.alone:
            self._shrink(done)
        if not turn.alone and (urgent := self._watch.observe(done)) and not self._alone:
            self._alone = Turn(urgent, alone=True)
            self._waiting.appendleft(self._alone)
        self._shedder.note(done, campaign.standings[done.route.key])
        self._forgetter.note(done)
        self._reserve += 1 if self._reserve and done.made else 0
        if exchange.id % _REVIEW_EVERY == 0:
            self._review()
        if exchange.id % max(campaign.brief.expected_requests // 100, 3) == 0:
            self._set_reserve()

    def observe_spans(self, spans: Sequence[Span]) -> None:
        if self._learner.traces:
            self._learner.traces.observe(spans)

    def _advance(self, turn: Turn) -> bool:
        """Runs the script to its next request that may be sent. False if it ends first."""
        campaign, result = self.campaign, turn.result
        try:
            while True:
                draft = turn.script.send(result)
                if (turn.alone or campaign.may_send(draft.route)) and not campaign.guard.objects(draft):
                    turn.draft = draft
                    return True
                result = None
        except StopIteration:
            if turn is self._alone:
                self._alone = None
            return False

    def _start(self) -> Turn | None:
        campaign = self.campaign
        if self._cleaning:
            return None
        while self._first_pass:
            standing = campaign.standings[self._first_pass.popleft().key]
            if campaign.may_send(standing.route) and not standing.recipes:
                return Turn(reach(campaign, standing.route))
        chosen = campaign.schedule.next()
        if chosen is None:
            self.wind_down()
            return self._waiting[0] if self._waiting else None
        return Turn(self._work_on(chosen[0]), chosen[1])

    def _work_on(self, standing: Standing) -> Script[None]:
        campaign = self.campaign
        if not campaign.may_send(standing.route):
            return
        if trial := next_trial(campaign, standing):
            yield from try_out(campaign, standing, trial)
            return
        if standing not in self._weighed:
            self._weigh(standing)
        chance, share = campaign.random.random(), campaign.brief.tuning.mutation_share
        if not standing.recipes:
            share = share or min(0.01 + 0.08 * standing.stale, 0.6)
        if campaign.uses(Mechanism.MUTATION) and chance < (share or 0.76 - 0.55 * exhaustion(campaign, standing)):
            yield from probe(campaign, standing)
            return
        chance = campaign.random.random()
        may_aim = campaign.uses(Mechanism.AIMING) and chance < (
            0.5 if standing.recipes else 0.025 * min(standing.stale, 12)
        )
        if may_aim and (items := uncovered(campaign, standing)):
            yield from aim(campaign, standing, items)
        elif not standing.recipes:
            yield from reach(campaign, standing.route)
        elif campaign.uses(Mechanism.SEQUENCES) and campaign.random.random() < self._sequence_share(standing):
            yield from disorder(campaign, standing)
        else:
            yield from vary(campaign, standing)

    def _sequence_share(self, standing: Standing) -> float:
        """A sequence costs several requests, which a large API on a small budget can seldom afford."""
        affordable = min(self.campaign.allowance / 60, 1)
        return (0.85 if standing.route.variables else 0 if standing.route.role is Role.READ else 0.5) * affordable

    def _weigh(self, standing: Standing) -> None:
        campaign = self.campaign
        if not self._families:
            for each in campaign.standings.values():
                form = campaign.composer.form(each.route) if each.sent else None
                self._families.update(family(form, slot) for slot in form.inputs) if form else None
        form = campaign.composer.form(standing.route)
        own = sum(1 / max(self._families[family(form, slot)], 1) ** 0.6 for slot in form.inputs)
        own += 3 * bool(standing.route.variables) * min(campaign.allowance / 100, 1)  # for its sequences
        standing.breadth = (0.3 + min(own, 25)) ** 0.7
        if standing.route.role is Role.READ and not standing.route.variables:  # a turn of it costs a single request
            standing.breadth *= 1 + min(campaign.allowance / 100, 1) * (own > 1)
        self._weighed.add(standing)

    def _shrink(self, done: Done) -> None:
        campaign = self.campaign
        campaign.notes.cases[done.id] = [each.id for each in done.case()]
        left = int(_SHRINKING * campaign.brief.expected_requests) + 10 - self._spent[Intent.SHRINK]
        if campaign.uses(Mechanism.SHRINKING) and left > 0 and done.exchange.response and done.exchange.seconds < 2:
            self._waiting.appendleft(Turn(shrink(campaign, done, min(left, max(4, min(left // 12, 25))))))

    def _review(self) -> None:
        for standing in self.campaign.standings.values():
            if standing.starved and not is_starved(self.campaign, standing.route):
                standing.starved, standing.stale = False, 0
                self.campaign.schedule.update(standing)

    def _set_reserve(self) -> None:
        """Keeps enough requests back for cleaning up, and a few for deletions that are refused at first."""
        campaign = self.campaign
        if campaign.brief.clean_up and not self._cleaning and campaign.guard.progress > 0.95 - _CLEANING:
            needed = len(leftovers(campaign))
            margin = (3 + needed // 20) * bool(needed)
            self._reserve = min(needed + margin, int(_CLEANING * campaign.brief.expected_requests))
