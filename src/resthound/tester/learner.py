"""Turns each reply into resources, rules and rewards."""

import re

from resthound.model.api import Match
from resthound.model.http import Exchange, NoResponse, Silence
from resthound.model.slots import Location, walk
from resthound.model.steps import Intent
from resthound.tester.agents import Choice, paper_rewards
from resthound.tester.campaign import Campaign
from resthound.tester.drafts import Done, Draft
from resthound.tester.names import words
from resthound.tester.refusals import learn_from_refusal, notice_renames
from resthound.tester.routes import Role
from resthound.tester.settings import Mechanism
from resthound.tester.standings import Standing
from resthound.tester.trace_rewards import TraceRewards
from resthound.triage.fingerprints import quick_cause

_SLOW = 0.95  # seconds
# What each kind of news is worth to the operation and mutation agents.
_NEW_CAUSE, _FIRST_SUCCESS, _NEW_STATUS, _NEW_WORDS, _NEW_COVERAGE = 1.2, 0.5, 0.25, 0.08, 0.1
_VARYING = re.compile(r"\\?[`'\"][^`'\" ]*\\?[`'\"](?![:,}])|\w*\d\w*")


def _is_failure(exchange: Exchange) -> bool:
    if isinstance(exchange.outcome, NoResponse):
        return exchange.outcome.reason not in (Silence.UNREACHABLE, Silence.ABANDONED)
    return exchange.status >= 500 and exchange.status != 501


class Learner:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._team = campaign.team
        self.traces = TraceRewards(campaign) if campaign.uses(Mechanism.TRACES) else None

    def observe(self, draft: Draft, exchange: Exchange, scheduled: Choice | None) -> tuple[Done, bool]:
        """The result, and whether it is a failure with a cause not seen before."""
        campaign, done = self._campaign, Done(draft, exchange)
        standing = campaign.standings[draft.route.key]
        standing.sent += 1
        if exchange.seconds >= _SLOW:
            standing.slow += round(exchange.seconds) / 2
        elif exchange.status == 429:  # every request now waits, perhaps for a limit on this operation alone
            standing.slow += 3
        news = self._news(done, standing)
        fresh = _is_failure(exchange) and self._is_new_cause(done)
        if done.ok:
            self._succeeded(done, standing)
        elif draft.intent is Intent.VALID:
            learn_from_refusal(campaign, done, standing)
        if exchange.response and exchange.status in (301, 307, 308):
            notice_renames(done, exchange.response)
        self._pay_seekers(done, scheduled, news + _NEW_CAUSE * fresh)
        campaign.schedule.update(standing)
        return done, fresh

    def _pay_seekers(self, done: Done, scheduled: Choice | None, news: float) -> None:
        """The operation and mutation agents look for what is new; the others, for what works."""
        team, draft, exchange = self._team, done.draft, done.exchange
        seekers = [choice for choice in draft.choices if choice.agent is team.mutation]
        seekers += [scheduled] if scheduled and scheduled.action == draft.route.key else []
        if team.tuning.rewards_novelty:
            if self.traces and exchange.trace_id:
                news += self.traces.expect(exchange.trace_id, seekers)
            for choice in seekers:
                team.reward([choice], news)
        elif exchange.response and draft.intent is Intent.VALID:
            for_operation, for_others = paper_rewards(exchange.status)
            team.reward(seekers, for_operation)
            team.reward(draft.choices, for_others)

    def _news(self, done: Done, standing: Standing) -> float:
        exchange, route = done.exchange, done.route
        path_values = {each.slot.name: str(done.draft.values.get(each.slot, "")) for each in route.variables}
        news = _NEW_COVERAGE * bool(self._campaign.meter.observe(exchange, Match(route.operation, path_values)))
        if (exchange.status, "") not in standing.replies:
            standing.replies.add((exchange.status, ""))
            news += _FIRST_SUCCESS if done.ok else _NEW_STATUS
        if exchange.response and exchange.status >= 400 and len(standing.replies) < 60:
            gist = (exchange.status, _VARYING.sub("", exchange.response.text[:200]))
            news += _NEW_WORDS * (gist not in standing.replies)
            standing.replies.add(gist)
        return news

    def _is_new_cause(self, done: Done) -> bool:
        done.cause = quick_cause(done.exchange, done.route.key)
        new = done.cause not in self._campaign.causes
        self._campaign.causes.add(done.cause)
        return new

    def _succeeded(self, done: Done, standing: Standing) -> None:
        campaign, draft = self._campaign, done.draft
        campaign.reached.add(done.route.key)
        campaign.pool.learn(done)
        campaign.guard.learn(done)
        for entity in draft.path_entities():
            entity.strikes = 0
            entity.refusals.pop(done.route.key, None)
            if not standing.recipes:  # where others were refused, this resource has something that they lack
                entity.merit += 0.3 + min(standing.stale, 3)
        if draft.intent is not Intent.VALID:
            return
        standing.remember(done)
        for pick in draft.picks.values():
            if pick.edge:
                campaign.graph.weigh_in(pick.edge, worked=True)
        for entity in done.touched():
            for noun in entity.nouns:
                campaign.users[noun][done.route] = None
        self._keep_what_worked(draft)
        self._team.judge(draft.choices, 0.6)

    def _keep_what_worked(self, draft: Draft) -> None:
        composer = self._campaign.composer
        rulebook = composer.rulebook(draft.form)
        if rulebook.rules():
            rulebook.accepted(draft.values, composer.solver(draft.form))
        for slot, value in walk(draft.values):
            rulebook.suspicion.pop(slot, None)
            our_own = slot not in draft.picks and slot not in draft.invented and slot.location is not Location.PATH
            if our_own and type(value) in (str, int, float) and draft.route.role is not Role.READ:
                composer.supplies.accepted.add(words(slot.name), value)
