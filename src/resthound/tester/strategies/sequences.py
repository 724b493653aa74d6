"""Well-formed requests at awkward moments: twice, out of order, after a delete, or on something odd."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from resthound.model.steps import Intent
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.brief import Clock
from resthound.tester.compose.composer import Composer
from resthound.tester.scripts.building import Builder
from resthound.tester.scripts.chains import AFTER_DELETE, Chains
from resthound.tester.scripts.rerun import Rerun
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.walking import Walker, out_of_turn
from resthound.tester.strategies.strategy import Strategy
from resthound.tester.world.drafts import Done
from resthound.tester.world.operations import OperationState
from resthound.tester.world.resources import Resource
from resthound.tester.world.world import World

_AFTER_ITS_DELETION = "after its resource was deleted"
_FOR_WRITES = ("repeat", "walk", "out of order")


@dataclass
class Sequences(Strategy):
    clock: Clock
    world: World
    composer: Composer
    builder: Builder
    walker: Walker
    random: Random
    chains: Chains

    def __post_init__(self) -> None:
        self._tried: Counter[object] = Counter()
        self._kinds: dict[str, Callable[[Done], Script[None]]] = {
            "repeat": self._repeat,
            "walk": self._walk,
            "use after delete": self._use_after_delete,
            "delete a parent first": self._delete_parent_first,
            "out of order": self._out_of_order,
            "on something deleted": self.chains.on_something_deleted,
            "on something odd": self.chains.on_something_odd,
        }

    def on_turn(self, state: OperationState) -> Script[None] | None:
        """A sequence costs several requests, which a large API on a small budget can seldom afford."""
        route, affordable = state.route, min(self.clock.per_operation / tuning.SEQUENCE_BUDGET, 1)
        share = (
            tuning.SEQUENCE_CHANCE_ON_ITEM
            if route.variables
            else 0
            if route.role is Role.READ
            else tuning.SEQUENCE_CHANCE_ON_WRITE
        ) * affordable
        return self._disorder(state) if state.recipes and self.random.random() < share else None

    def on_reply(self, done: Done) -> Script[None] | None:
        """The first deletion by each operation is read back and repeated, where a request can be made to name it."""
        resource = done.draft.target
        deletes = done.ok and done.route.role is Role.DELETE and done.draft.intent is Intent.VALID
        if not (deletes and resource and resource.deleted) or self._tried["read back", done.route]:
            return None
        self._tried["read back", done.route] += 1
        return self._revisit(done, resource)

    def _revisit(self, deleted: Done, resource: Resource) -> Script[None]:
        for route in sorted(self.world.by_shape[deleted.route.shape], key=lambda each: each.role is Role.DELETE):
            if route.operation.method in ("GET", "DELETE") and (
                draft := self.walker.using(route, [resource], deleted=True)
            ):
                yield out_of_turn(draft, _AFTER_ITS_DELETION, [deleted])

    def _repeat(self, recipe: Done) -> Script[None]:
        """The very same request, names and all."""
        done = yield from self.builder.produce(recipe.route)
        if done and done.ok:
            again = yield out_of_turn(done.draft, "sent twice", [done])
            if again and again.ok:
                yield from self.walker.follow_up(again)

    def _walk(self, recipe: Done) -> Script[None]:
        done = yield from self.builder.produce(recipe.route)
        if done and done.ok:
            yield from self.walker.follow_up(done, at_least=2)

    def _use_after_delete(self, recipe: Done) -> Script[None]:
        birth = recipe if recipe.made else self.world.history.creation(recipe.draft.target)
        made = (yield from self.builder.produce(birth.route)) if birth else None
        deleted = (yield from self.walker.delete(made.made)) if made and made.made else None
        if made and made.made and deleted and deleted.ok:
            for route in (
                recipe.route if recipe is not birth else None,
                self.walker.next_route(deleted.route, made.made, deleting=True),
            ):
                if draft := route and self.walker.using(route, [made.made], deleted=True):
                    yield out_of_turn(draft, _AFTER_ITS_DELETION, [made, deleted])

    def _delete_parent_first(self, recipe: Done) -> Script[None]:
        """Builds the whole case anew, deletes something that it stands on, and goes on as if nothing had happened."""
        case = [done for done in self.world.history.case(recipe) if done.route.role is not Role.READ][-7:]
        supports = [done.made for done in case[:-1] if done.made and self.world.deleters(done.made)]
        if not supports:
            return
        rerun, support = Rerun(self.composer), self.random.choice(supports)
        before_last = recipe.route.role is Role.READ or self.random.random() < 0.5
        if not (yield from rerun.steps(case[:-1] if before_last and case[-1] is recipe else case)):
            return
        deleted = yield from self.walker.delete(rerun.twins.get(support, support))
        if deleted and deleted.ok:
            rerun.sent.append(deleted)
            done = yield out_of_turn(rerun.draft(recipe.draft), AFTER_DELETE, ())
            yield from self.walker.follow_up(done if done and done.ok else rerun.sent[-2], at_least=2)

    def _out_of_order(self, recipe: Done) -> Script[None]:
        """A new resource goes through the same steps with one left out, or in another order."""
        history = self.world.history.of_target(recipe)
        if not history or not history[0].draft.is_live():
            return
        steps = [*history[1:][-3:], recipe]
        if len(steps) > 1 and self.random.random() < 0.5:
            del steps[self.random.randrange(len(steps) - 1)]
        else:
            self.random.shuffle(steps)
        rerun = Rerun(self.composer)
        if (yield from rerun.steps(history[:1])):
            for step in steps:
                yield from rerun.step(step, out_of_turn(rerun.draft(step.draft), "out of order", ()))
            yield from self.walker.follow_up(rerun.sent[-1], at_least=1)

    def _disorder(self, state: OperationState) -> Script[None]:
        """Each kind in turn. Those with many variants come round more often, the more so the longer the chain."""
        recipe = self.random.choice(state.recipes)
        length = len(self.chains.chain_of(recipe))
        shares = {
            "on something odd": tuning.ODD_SUPPORT_SHARE * length,
            "on something deleted": tuning.DELETED_SUPPORT_SHARE * length,
            "out of order": length / 2,
        }
        names = [name for name in self._kinds if state.route.role is not Role.READ or name not in _FOR_WRITES]
        name = min(names, key=lambda each: (self._tried[state, each] + self.random.random()) / shares.get(each, 1))
        self._tried[state, name] += 1
        yield from self._kinds[name](recipe)
