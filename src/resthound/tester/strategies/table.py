"""Every strategy, in the order in which they are asked."""

from resthound.tester.strategies.aiming import Aiming
from resthound.tester.strategies.awaiting import Awaiting
from resthound.tester.strategies.cleaning import Cleaning
from resthound.tester.strategies.controls import Controls
from resthound.tester.strategies.crossing import Crossing
from resthound.tester.strategies.detours import Detours
from resthound.tester.strategies.drawing import Drawing
from resthound.tester.strategies.encounters import Encounters
from resthound.tester.strategies.exonerating import Exonerating
from resthound.tester.strategies.growing import Growing
from resthound.tester.strategies.identities import Identities
from resthound.tester.strategies.injecting import Injecting
from resthound.tester.strategies.isolating import Isolating
from resthound.tester.strategies.listings import Listings
from resthound.tester.strategies.lost_writes import LostWrites
from resthound.tester.strategies.mutating import Mutating
from resthound.tester.strategies.paging import Paging
from resthound.tester.strategies.partial_writes import PartialWrites
from resthound.tester.strategies.racing import Racing
from resthound.tester.strategies.rate_limits import RateLimits
from resthound.tester.strategies.reaching import Reaching
from resthound.tester.strategies.read_only import ReadOnly
from resthound.tester.strategies.recovery import Recovery
from resthound.tester.strategies.sequences import Sequences
from resthound.tester.strategies.shrinking import Shrinking
from resthound.tester.strategies.side_effects import SideEffects
from resthound.tester.strategies.stocking import Stocking
from resthound.tester.strategies.strategy import Entry
from resthound.tester.strategies.sweeping import Sweeping
from resthound.tester.strategies.trials import Trials
from resthound.tester.strategies.varying import Varying

STRATEGIES = (
    Entry(Trials),
    Entry(Injecting, "injection", share=0.3, alone=True),
    Entry(Growing, "growth", share=0.06, alone=True),
    Entry(SideEffects, "side-effects", share=0.1, alone=True),
    Entry(Crossing, "cross-user", share=0.12, shrinks=True, alone=True),
    Entry(Racing, "races", share=0.08, shrinks=True, alone=True),
    Entry(Awaiting, "awaiting"),
    Entry(Paging, "paging", share=0.03),
    Entry(Detours, "detours", share=0.12),
    Entry(Stocking, "traces", share=0.04),
    Entry(Listings, "listings", share=0.06, shrinks=True, alone=True),
    Entry(LostWrites, "lost-writes", share=0.04, shrinks=True, alone=True),
    Entry(PartialWrites, "partial-writes", share=0.05, shrinks=True, alone=True),
    Entry(ReadOnly, "read-only", share=0.01, shrinks=True, alone=True),
    Entry(Sweeping, "sweeps", share=0.12, shrinks=True),
    Entry(Encounters, "encounters", share=0.08, shrinks=True),
    Entry(Drawing, share=0.5, searches=True),
    Entry(Mutating, "mutation", searches=True),
    Entry(Aiming, "aiming", searches=True),
    Entry(Reaching),
    Entry(Sequences, "sequences"),
    Entry(Varying, searches=True),  # takes every turn that is left, so one below it gets none
    Entry(Shrinking, "shrinking", share=0.04),
    Entry(Identities, "identities"),
    Entry(RateLimits),
    Entry(Isolating, share=0.2, alone=True),
    Entry(Exonerating, share=0.2, alone=True),
    Entry(Recovery, urgent=True),
    Entry(Controls, urgent=True),
    Entry(Cleaning, share=0.35),
)
