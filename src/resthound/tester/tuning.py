"""The tester's constants and switches. A variant of the tester is a value here, never a fork."""

from dataclasses import dataclass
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
    TRACES = "traces"  # rewards from spans
    SHRINKING = "shrinking"


@dataclass(frozen=True, slots=True)
class Tuning:
    alpha: float = 0.35  # high, as most operations get only a few dozen requests
    gamma: float = 0.0  # no choice changes which choices come next
    epsilon_start: float = 0.12  # low, as priors order the untried choices and failures move on to the next
    epsilon_floor: float = 0.05
    rewards_novelty: bool = True  # else the paper's fixed rewards by status, with no priors and no blame
    mutation_share: float | None = None  # None leaves it to the operation agent
    off: frozenset[str] = frozenset()

    def uses(self, mechanism: str) -> bool:
        return mechanism not in self.off


PRESETS = {
    "default": Tuning(),
    # Stennett et al., "AutoRestTest at the SBFT 2026 Tool Competition", section 3.
    "autoresttest": Tuning(
        alpha=0.1, gamma=0.9, epsilon_start=1.0, epsilon_floor=0.2, rewards_novelty=False, mutation_share=0.2
    ),
}
