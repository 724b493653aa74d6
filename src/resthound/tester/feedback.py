"""Turns each reply into resources, rules and rewards."""

import re
from collections import defaultdict
from dataclasses import dataclass

from resthound.model.api import Match
from resthound.model.http import Exchange, NoResponse, Silence
from resthound.model.slots import Location, walk
from resthound.model.steps import Intent
from resthound.spec.names import words
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.agents import Choice, Team, shared_reward, source_rewards
from resthound.tester.brief import Brief
from resthound.tester.compose.composer import Composer
from resthound.tester.graph.graph import Graph
from resthound.tester.policy import Policy
from resthound.tester.refusals import Refusals, notice_renames
from resthound.tester.scheduler import Scheduler
from resthound.tester.tuning import Rewards
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.operations import OperationState
from resthound.tester.world.world import World
from resthound.triage.novelty import QuickCauses

_VARYING = re.compile(r"\\?[`'\"][^`'\" ]*\\?[`'\"](?![:,}])|\w*\d\w*")


@dataclass
class Feedback:
    world: World
    graph: Graph
    composer: Composer
    policy: Policy
    team: Team
    scheduler: Scheduler
    refusals: Refusals
    brief: Brief

    def __post_init__(self) -> None:
        self._causes = QuickCauses()
        self._replies: defaultdict[OperationState, set[tuple[int, str]]] = defaultdict(set)  # statuses, with their gist

    def observe(self, draft: Draft, exchange: Exchange, scheduled: Choice | None) -> Done:
        exchange = exchange.as_meant()
        done = Done(draft, exchange)
        state = self.world.operations[draft.route.key]
        state.sent += 1
        if exchange.seconds >= tuning.SLOW_REPLY:
            state.slow += round(exchange.seconds) / 2
        elif exchange.status == 429:  # every request now waits, perhaps for a limit on this operation alone
            state.slow += tuning.RATE_LIMITED_SLOWNESS
        news = self._news(done, state)
        done.fresh = _is_failure(exchange) and not draft.injection and self._is_new_cause(done)
        if done.ok:
            self._succeeded(done, state)
        elif draft.intent is Intent.VALID:
            self.refusals.learn(done, state)
        if exchange.response and exchange.status in (301, 307, 308):
            notice_renames(done, exchange.response)
        self._pay_seekers(done, scheduled, news + tuning.NEW_CAUSE * done.fresh)
        self.scheduler.update(state)
        self.world.add(done)
        return done

    def _pay_seekers(self, done: Done, scheduled: Choice | None, news: float) -> None:
        """The operation and mutation agents look for what is new; the others, for what works."""
        team, draft, exchange = self.team, done.draft, done.exchange
        seekers = [choice for choice in draft.choices if choice.agent is team.mutation]
        seekers += [scheduled] if scheduled and scheduled.action == draft.route.key else []
        if team.tuning.rewards_novelty:
            for choice in seekers:
                team.reward([choice], news)
        elif exchange.response and draft.intent is Intent.VALID:
            if team.tuning.rewards is Rewards.PAPER:
                team.reward(list(dict.fromkeys((*seekers, *draft.choices))), shared_reward(exchange.status))
            else:
                for_operation, for_others = source_rewards(exchange.status)
                team.reward(seekers, for_operation)
                team.reward(draft.choices, for_others)

    def _news(self, done: Done, state: OperationState) -> float:
        exchange, route, replies = done.exchange, done.route, self._replies[state]
        path_values = {each.slot.name: str(done.draft.values.get(each.slot, "")) for each in route.variables}
        news = tuning.NEW_COVERAGE * bool(self.world.meter.observe(exchange, Match(route.operation, path_values)))
        if (exchange.status, "") not in replies:
            replies.add((exchange.status, ""))
            news += tuning.FIRST_SUCCESS if done.ok else tuning.NEW_STATUS
        if exchange.response and exchange.status >= 400 and len(replies) < 60:
            gist = (exchange.status, _VARYING.sub("", exchange.response.text[:200]))
            news += tuning.NEW_WORDS * (gist not in replies)
            replies.add(gist)
        return news

    def _is_new_cause(self, done: Done) -> bool:
        logged = self.brief.logs.thrown_by(done.exchange) if self.brief.logs else None
        done.cause = self._causes.key(done.exchange, done.route.key, logged)
        new = done.cause not in self.world.causes
        self.world.causes.add(done.cause)
        return new

    def _succeeded(self, done: Done, state: OperationState) -> None:
        draft = done.draft
        self.world.reached.add(done.route.key)
        self.world.pool.learn(done)
        self.world.latest.learn(done)
        self.policy.learn(done)
        for resource in draft.path_resources():
            resource.strikes = 0
            resource.refusals.pop(done.route.key, None)
            if not state.recipes:  # where others were refused, this resource has something that they lack
                resource.merit += tuning.FIRST_SUCCESS_MERIT + min(state.stale, tuning.MOST_HARD_WON_MERIT)
        if draft.intent is not Intent.VALID:
            return
        state.remember(done)
        for pick in draft.picks.values():
            if pick.edge:
                self.graph.weigh_in(pick.edge, worked=True)
        for resource in done.touched():
            for noun in resource.nouns:
                self.world.users[noun][done.route] = None
        self._keep_what_worked(draft)
        self.team.judge(draft.choices, tuning.ACCEPTED)

    def _keep_what_worked(self, draft: Draft) -> None:
        composer = self.composer
        rulebook = composer.rulebook(draft.form)
        if rulebook.rules():
            rulebook.accepted(draft.values, composer.solver(draft.form))
        for slot, value in walk(draft.values):
            rulebook.suspicion.pop(slot, None)
            our_own = slot not in draft.picks and slot not in draft.invented and slot.location is not Location.PATH
            if our_own and type(value) in (str, int, float) and draft.route.role is not Role.READ:
                composer.supplies.accepted.add(words(slot.name), value)


def _is_failure(exchange: Exchange) -> bool:
    if isinstance(exchange.outcome, NoResponse):
        return exchange.outcome.reason not in (Silence.UNREACHABLE, Silence.ABANDONED)
    return exchange.status >= 500 and exchange.status != 501
