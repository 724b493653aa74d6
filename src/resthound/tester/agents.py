"""Q-learning: one table per kind of choice, updated together by value decomposition."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from random import Random

from msgspec import Struct

from resthound.model.slots import Slot
from resthound.tester import tuning
from resthound.tester.tuning import Mechanism, Tuning

MEDIA_TYPE = "media type"  # with an operation's key, the state in which the parameter agent chooses one


class Agent:
    def __init__(self, team: "Team") -> None:
        self._team = team
        self.q: defaultdict[Hashable, dict[str, float]] = defaultdict(dict)
        # Once every action has failed, Q-values level out and priors would win again; a count of failures does not.
        self.misses: defaultdict[Hashable, dict[str, float]] = defaultdict(dict)

    def value(self, state: Hashable, action: str) -> float:
        return self.q[state].get(action, 0.0)

    def ranked(self, state: Hashable, priors: Mapping[str, float]) -> list[str]:
        """The actions, the one to take first. The rest stand by in case it has nothing to give."""
        if len(priors) < 2:
            return list(priors)
        team, known = self._team, self.q[state]
        chance = team.random.random
        if chance() < team.epsilon:
            return sorted(priors, key=lambda _: chance())
        weight = float(team.tuning.rewards_novelty)
        misses, costs = self.misses[state], {}
        for each, prior in priors.items():
            costs[each] = (
                tuning.MISS_COST * misses.get(each, 0.0)
                - prior * weight
                - known.get(each, 0.0)
                - tuning.JITTER * chance()
            )
        return sorted(costs, key=costs.__getitem__)

    def choose(self, state: Hashable, priors: Mapping[str, float]) -> "Choice":
        return Choice(self, state, self.ranked(state, priors)[0])


class Choice(Struct, frozen=True):
    agent: Agent
    state: Hashable
    action: str
    slot: Slot | None = None  # the input that it was made for


class Team:
    def __init__(self, tuning: Tuning, random: Random) -> None:
        self.tuning = tuning
        self.random = random
        self.epsilon = tuning.epsilon_start
        self.operation = Agent(self)
        self.combination = Agent(self)
        self.source = Agent(self)
        self.dependency = Agent(self)
        self.credentials = Agent(self)
        self.mutation = Agent(self)

    def decay(self, progress: float) -> None:
        """Epsilon falls in a straight line and reaches its floor before the end, as AutoRestTest's does."""
        start, floor = self.tuning.epsilon_start, self.tuning.epsilon_floor
        self.epsilon = max(floor, start - (start - floor) * progress / tuning.EPSILON_FALLS_FOR)

    def judge(self, choices: Sequence[Choice], reward: float) -> None:
        """Rewards the choices that made a request valid or not. Under AutoRestTest's presets only the status does."""
        if not self.tuning.rewards_novelty or not self.tuning.uses(Mechanism.LEARNING):
            return
        makers = [choice for choice in choices if choice.agent is not self.mutation]
        self.reward(makers, reward)
        for choice in makers:
            misses = choice.agent.misses[choice.state]
            misses[choice.action] = misses.get(choice.action, 0) - reward if reward < 0 else 0

    def reward(self, choices: Sequence[Choice], reward: float) -> None:
        """The joint value of choices is the sum of their own, so all of them learn from one error."""
        if not choices or not self.tuning.uses(Mechanism.LEARNING):
            return
        tuning, rows, taken, ahead = self.tuning, [], 0.0, 0.0
        for choice in choices:
            row = choice.agent.q[choice.state]
            rows.append((row, choice.action))
            taken += row.get(choice.action, 0.0)
            if tuning.gamma and row:
                ahead += max(row.values())
        # By default each part is on the scale of the reward itself, so that it can be weighed against a prior.
        error = reward + (tuning.gamma * ahead - taken) / (len(choices) if tuning.rewards_novelty else 1)
        for row, action in rows:
            row[action] = row.get(action, 0.0) + tuning.alpha * error


def source_rewards(status: int) -> tuple[float, float]:
    """For the operation agent and for all the others, as AutoRestTest's source has them."""
    by_class = {2: (-1, 2), 4: (1, -1), 5: (2, -1)}
    return {401: (-3, -1), 405: (-10, -3)}.get(status) or by_class.get(status // 100, (-5, -5))


def shared_reward(status: int) -> float:
    """For all agents, as in AutoRestTest's paper (2.4). It gives the order and the signs; the sizes are ours."""
    return {2: 2, 5: 1}.get(status // 100, -1)
