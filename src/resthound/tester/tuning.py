"""The tester's switches and weights. A variant of the tester is a value here, never a fork."""

from dataclasses import dataclass, replace
from enum import StrEnum


class Mechanism(StrEnum):
    """What `--without` can switch off. A line in the table of strategies may add a name."""

    GRAPH = "graph"  # values from other operations
    NAMES = "names"  # edges that the tester guesses; those of links and hints stay
    TOGETHER = "together"  # values of one resource travel together
    LEARNING = "learning"  # the agents' Q-tables
    EXAMPLES = "examples"
    REALISM = "realism"  # values chosen by an input's name
    CONSTRAINTS = "constraints"  # from x-dependencies and descriptions
    ERROR_TEXT = "error-text"  # constraints learned from 4xx replies
    MUTATION = "mutation"
    SEQUENCES = "sequences"
    AIMING = "aiming"  # at uncovered items
    RECOVERY = "recovery"  # noticing and undoing damage
    TRACES = "traces"  # finding producers by the tables that spans name
    SHRINKING = "shrinking"
    VARIETY = "variety"  # leaving out requests that were sent before


class Rewards(StrEnum):
    NOVELTY = "novelty"  # ours: for what is new and what works, with priors and blame
    SOURCE = "source"  # AutoRestTest's source: by status, opposed for the operation agent and the others
    PAPER = "paper"  # AutoRestTest's paper: by status, one for all agents


@dataclass(frozen=True, slots=True)
class Tuning:
    alpha: float = 0.35  # high, as most operations get only a few dozen requests
    gamma: float = 0.0  # no choice changes which choices come next
    epsilon_start: float = 0.12  # low, as priors order the untried choices and failures move on to the next
    epsilon_floor: float = 0.05
    rewards: Rewards = Rewards.NOVELTY
    mutation_share: float | None = None  # None leaves it to the operation agent
    off: frozenset[str] = frozenset()
    similarity_threshold: float | None = None  # of embeddings, for an edge; None matches resources and words
    temperature: float = 0  # of a language model that writes values

    @property
    def rewards_novelty(self) -> bool:
        return self.rewards is Rewards.NOVELTY

    def uses(self, mechanism: str) -> bool:
        return mechanism not in self.off


# Stennett et al., "AutoRestTest at the SBFT 2026 Tool Competition", section 3.
_AUTORESTTEST = Tuning(
    alpha=0.1,
    gamma=0.9,
    epsilon_start=1.0,
    epsilon_floor=0.2,
    rewards=Rewards.SOURCE,
    mutation_share=0.2,
    similarity_threshold=0.7,
    temperature=1,
)
PRESETS = {
    "default": Tuning(),
    "autoresttest": _AUTORESTTEST,
    "autoresttest-paper": replace(_AUTORESTTEST, rewards=Rewards.PAPER),
}

# The weights were set by judgement and trial. Judge a change over several seeds and systems.

# --- The run
LATE_FROM = 0.8  # deleting what was there before starves later requests, so it waits for this much of the budget
PER_POSTPONED = 10  # requests kept for each operation that has to wait until then

# --- Experiments on access and races
EXPERIMENTS_FROM = 0.15  # of the budget; by then most operations have a request that works
LARGE_API = 100  # operations
BUDGET_FOR_EXPERIMENTS = 25  # requests for each operation of a large API, with fewer of which the shares shrink
LEAST_MEANS = 0.25  # of a share
REPLANNING = 0.01  # of the budget, between two looks for operations to try
SHARED_AFTER = 2  # objects of one kind that showed no sign of privacy, before no more are tried

# --- The agents
# Breaks ties, and keeps the slots of a request from all changing their choice at the same moment.
JITTER = 0.12
MISS_COST = 0.12  # what each failure in a row costs an action, per unit of penalty
EPSILON_FALLS_FOR = 0.7  # of the budget

# --- Rewards. To the operation and mutation agents for what is new, and to the others for what works
NEW_CAUSE = 1.2
FIRST_SUCCESS = 0.5
NEW_STATUS = 0.25
NEW_WORDS = 0.08
NEW_COVERAGE = 0.1
ACCEPTED = 0.6
PATH_FOUND = 0.2  # to the path's choices, when a refusal shows that it led somewhere
WRONG_RESOURCE_COST = 0.4
UNEXPLAINED_404_COST = 0.25
UNEXPLAINED_REFUSAL_COST = 0.7
NOT_FOUND_DOUBT = 1.5
MOST_DOUBT = 6  # about a resource, for one operation
SURE_EDGE = 0.8

# --- The choice of operation
# Reaching an operation opens all that lies behind it, so one never reached starts far ahead of the rest.
UNREACHED = 7.0
UNREACHED_PATIENCE = 1.5  # failed attempts after which a quarter of that is left
WORST_PROMISE = 0.1  # taken off at most for an operation that has paid nothing
BASE_PROMISE = 0.15
TURNS_TO_HALVE = 25  # for each unit of breadth
STARVED = 0.08  # factor for an operation whose path nothing in the pool fits
AMPLE_BUDGET = 100  # requests for each operation
SHARED_INPUT_DISCOUNT = 0.6  # exponent: an input that many operations have counts less for each
SEQUENCE_BREADTH = 3
LEAST_BREADTH = 0.3
MOST_BREADTH = 25
BREADTH_EXPONENT = 0.7
SLOW_REPLY = 0.95  # seconds
RATE_LIMITED_SLOWNESS = 3

# --- Reaching an operation
WARM_UP_CHANCE = 0.5
FRESH_VALUE_CHANCE = 0.7
DISCOVER_AFTER = 3
DISCOVERY_CHANCE = 0.3
LIKELY_EDGE = 0.75
VARIANTS_FROM = 8  # operations below a resource, from which it is made in several ways
FOREIGN_WORD_COST = 0.3  # for a neighbour that is to warm a resource up
TRIED_NEIGHBOUR_COST = 0.7
TWO_NEIGHBOURS_AFTER = 3
TWO_NEIGHBOURS_BUDGET = 30  # requests for each operation
WEAK_EDGE = 0.5
GOOD_ENOUGH_EDGE = 0.6
PROVEN_PRODUCER_PATIENCE = 3

# --- Aiming
AIM_CHANCE = 0.5
AIM_CHANCE_PER_FAILURE = 0.025
AIM_FAILURES_COUNTED = 12  # while the operation is not reached
STATUS_AIM_COST = 0.7  # inputs are easier to cover than statuses

# --- Mutating
MUTATION_CHANCE = 0.76
EXHAUSTION_DISCOUNT = 0.55  # taken off once all of an operation's mutations are tried
UNREACHED_MUTATION_CHANCE = 0.01
MUTATION_CHANCE_PER_FAILURE = 0.08
MOST_UNREACHED_MUTATION_CHANCE = 0.6
NEAREST_MISS_CHANCE = 0.7  # of spoiling the nearest miss, while nothing has worked
BREAK_RULE_CHANCE = 0.4
TRIED_MUTATION_PROMISE = 1e-3
LEAST_MUTATION_PROMISE = 0.01
MUTATION_NOISE_FLOOR = 0.7
MUTATION_NOISE = 0.6
MUTATION_PRIOR_WEIGHT = 0.3
FAMILY_CROWDING = 0.6
SLOT_CROWDING = 0.12
ENVELOPE_HEAD_START = 3
STRONG_MUTATION = 0.7  # the prior from which one is tried on an enum, or mixed into an odd resource
PATTERN_ODDNESS = 0.25

# --- Sequences
SEQUENCE_BUDGET = 60  # requests for each operation, from which sequences get their full chance
SEQUENCE_CHANCE_ON_ITEM = 0.85
SEQUENCE_CHANCE_ON_WRITE = 0.5
ODD_SUPPORT_SHARE = 2
DELETED_SUPPORT_SHARE = 1.5  # for each step of the chain
SAME_HOME_PULL = 1.5
WALK_NOISE_FLOOR = 0.5
BUDGET_PER_STEP = 45  # requests for each operation that pay for one more step of a walk
STAY_CHANCE = 0.7  # of going on with the newest resource
DELETE_CHANCE = 0.1

# --- The choice of a resource
COINCIDENCE_MARGIN = 0.3
KNOWN_EDGE_PRIOR = 1.5
EDGE_PRIOR_SCALE = 1.3
RIVAL_EDGE_PRIOR = 0.7  # from which another edge is searched for a better fit
ALREADY_CHOSEN_PULL = 3.0
SAME_PARENT_PULL = 4
FOCUS_FALLOFF = 0.01  # for each step away from the resource that the script wants most
FAVOURITE_REVIEW_CHANCE = 0.15
DISTINCT_VALUE_CHANCE = 0.6
DISCOVERED_EDGE = 0.5
SURE_NOUN = 0.9
GUESS_DOUBT = 5
BASE_MERIT = 2
MOST_MERIT = 80
MERIT_EXPONENT = 0.8
DOUBT_FACTOR = 0.3
MOST_DOUBTS_COUNTED = 20
OWN_SPARE_PULL = 6
DEPENDANT_COST = 8
FIRST_SUCCESS_MERIT = 0.3
MOST_HARD_WON_MERIT = 3
STRIKE_COST = 3  # when the pool is full

# --- The choice of a value. The tables of priors are in `compose/combinations.py` and `compose/mutations.py`
SOURCES = {"suggested": 0.85, "example": 0.7, "realistic": 0.6, "accepted": 0.5, "heard": 0.52, "random": 0.4}
OWN_NAME_SOURCES = {"invented": 0.8, "realistic": 0.9, "example": 0.55, "accepted": 0.1}  # for what is being created
CLOSED_SOURCES = {"example": 0.45, "random": 0.45}  # for booleans and enums
CONTAINER_SOURCES = {"suggested": 0.85, "example": 0.7, "random": 0.4}
CARRYING = {"carry": 1.0, "own": 0.2}  # for an input that is named like a field of the addressed resource
GIVEN_FILE_PRIOR = 1.1
SAID_FILE_PRIOR = 0.9  # for a type that the description mentions
FILE_PRIOR = 0.7
FILE_RANK_COST = 0.04
TEXT_FILE_PRIOR = 0.58
OTHER_MEDIA_TYPE_PRIOR = 0.2
OTHER_IDENTITY_PRIOR = 0.3
EMPTY_BODY_PRIOR = 0.58
PLAIN_INNER_CHANCE = 0.4
INNER_CHANCE = 0.6  # of an optional field within another
SUSPECT_INPUT_CHANCE = 0.2  # for each refusal that named it
OVERRIDING_EDGE = 0.7  # from which a live resource goes before a template's value
BORROWED_NAME_PRIOR = 0.25
COMPANION_PRIOR = 0.78
REFERENCE_PRIOR_SCALE = 1.15
LOOKALIKE_PRIOR_SCALE = 0.8
NEW_NAME_PRIOR = 0.75
INVENTED_ID_PRIOR = 0.45
SUGGESTED_TARGET_PRIOR = 0.3
NUMBER_ONE_PRIOR = 0.55
TEXT_ONE_PRIOR = 0.35

# --- The graph: how surely an input names a noun, and how well a field fits it
MENTIONED_NOUN = 0.6
PERSON_AS_USER = 0.9
QUALIFYING_NOUN = 0.85
CONTEXT_OF_NAMED_VARIABLE = 0.75
SAME_PLACE = 1.25
MODIFIER_FIT = 0.7
SAME_HOME_BONUS = 0.1
SAME_HOME_FIT = 0.85
BARE_VALUE_FIT = 0.85
QUALIFIED_NAME_FIT = 0.5
REFERENCE_FIT = 0.7
SAME_IDENTIFIER_FIT = 0.68
SAME_NAME_FIT = 0.42
SAME_NOUN_BONUS = 0.3
LINK_PARAMETER_FIT = 0.9
SHARED_WORD_FACTOR = 1.06
PLAIN_FIELD_FIT = 0.9
OTHER_IDENTIFIER_FIT = 0.55
NUMBER_AS_TEXT_FIT = 0.65
SAME_PARENT_FACTOR = 1.03
OTHER_PARENT_FACTOR = 0.9
WEAKEST_EDGE = 0.3
PRODUCER_EDGE = 0.55
GOOD_ENOUGH_EDGE = 0.6
STATED_EDGE = 1.15  # by a link or a hint
CREATOR_BONUS = 0.12
MAIN_OBJECT_BONUS = 0.1
PATH_VARIABLE_COST = 0.02
EMBEDDING_EDGE = 0.65
EMBEDDING_RANK_COST = 0.1
TIE_BREAK = 0.001  # every `id` is as similar as every other, and the dependency agent is offered only the first few
# How well a field with the inner name serves an input with the outer one.
AKIN = {
    "index": {"number": 0.95, "id": 0.75},
    "number": {"index": 0.9, "id": 0.75},
    "id": {"uuid": 0.85, "key": 0.7, "number": 0.7, "name": 0.65},
    "uuid": {"id": 0.9},
    "name": {"login": 0.95, "slug": 0.8, "key": 0.75, "title": 0.7, "id": 0.62},
    "slug": {"name": 0.75},
    "ref": {"name": 0.8, "sha": 0.8},
    "token": {"secret": 0.85},
    "sha": {"hash": 0.9, "id": 0.6},
}

# --- Experiments on writes and lists
READ_BACKS_FROM = 0.06  # of the run
READ_BACKS_UNTIL = 0.5  # they are paced to end by then, while lists are still short
LOOK_AGAIN = 1.5  # seconds, before a value is called lost; search indexes usually refresh within one
LOOK_AGAIN_IF_NOTHING_SHOWS = 5.0  # where no write has yet been seen to show at once
MODEST_PAGE = 20  # items, for a server that refuses to give a hundred
