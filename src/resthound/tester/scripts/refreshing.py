"""Sends a write again after reading its resource, when the server says that it rests on an old version."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from resthound.model.slots import Location
from resthound.spec.routes import Role
from resthound.tester.compose.carrying import IF_MATCH
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.scripts.script import Script
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.latest import ETAG
from resthound.tester.world.world import World

_FRUITLESS = 3  # readings in a row that did not help an operation, after which it gets no more


@dataclass
class Refresher:
    world: World
    composer: Composer

    def __post_init__(self) -> None:
        self._fruitless: Counter[str] = Counter()

    def send(self, draft: Draft) -> Script[Done | None]:
        done = yield draft
        route, carrier = draft.route, self.composer.supplies.carrier
        if done is None or route.role is Role.READ or self._fruitless[route.key] >= _FRUITLESS:
            return done
        status = done.exchange.status
        if status == 428:
            headers = (slot for slot in draft.form.inputs if slot.location is Location.HEADER)
            carrier.tie(route, {next((slot for slot in headers if slot.name.lower() == "if-match"), IF_MATCH): ETAG})
        if not (status in (412, 428) or (status == 409 and carrier.has_version(draft))):
            return done
        yield from self.read(draft)
        fresh = carrier.carry(draft)
        again = (yield replace(fresh, choices=())) if fresh.values != draft.values else None
        self._fruitless[route.key] = 0 if again and again.ok else self._fruitless[route.key] + 1
        return again or done

    def read(self, draft: Draft) -> Script[Done | None]:
        """Reads what the request's path names: at that very path, or else at the item that it goes through."""
        route = draft.route
        shapes = [route.shape, *(each.place for each in route.variables[-1:])]
        readers = [each for shape in shapes for each in self.world.by_shape.get(shape, ())]
        reader = next((each for each in readers if each.operation.method == "GET"), None)
        if reader is None:
            return None
        read = self.composer.compose(reader, Wish(combination="required", identity=draft.identity))
        for theirs, ours in zip(reader.variables, route.variables, strict=False):
            read = read.with_literal(theirs.slot, draft.values.get(ours.slot))
            if pick := draft.picks.get(ours.slot):
                read = replace(read, picks={**read.picks, theirs.slot: pick})
        return (yield replace(read, choices=(), intent=draft.intent))
