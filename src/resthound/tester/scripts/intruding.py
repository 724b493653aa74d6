"""One experiment on access: an owner makes an object, and another user tries an operation on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from resthound.checks import access, privacy
from resthound.checks.access import ACCESS, AFTER, AGAIN, BEFORE, DIRECT, LISTING, OWN_PARENT
from resthound.model.faults import Failure
from resthound.model.steps import ANONYMOUS, Intent
from resthound.spec.routes import Role
from resthound.tester.scripts.experiments import Experiment
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.staging import Stage, Stager, Way, calls
from resthound.tester.world.drafts import Done, Draft, Sent
from resthound.tester.world.resources import Resource

_OBSERVERS = 3
_ANCESTORS = 3


class Aim(NamedTuple):
    recipe: Sent
    about: str  # as `access.finding` takes it
    victims: tuple[Resource, ...]  # those of the recipe that are to be the owner's, the innermost last
    way: Way

    @property
    def form(self) -> str:
        return self.about.partition(" ")[0]


@dataclass
class Intrusion:
    stager: Stager
    experiment: Experiment
    aim: Aim
    owner: str
    other: str

    def __post_init__(self) -> None:
        self._owners = Stage(self.stager, self.experiment, self.owner)
        self._others = Stage(self.stager, self.experiment, self.other, access.OWN_SET_UP)
        self.access: Done | None = None
        self._listed: Resource | None = None
        self.staged = self.is_private = False

    @property
    def finding(self) -> Failure | None:
        return access.finding(calls(self.experiment), self.aim.about)

    @property
    def is_public(self) -> bool:
        return any(role == access.ANYONE and done.ok for role, done in self.experiment.sent)

    def glance(self) -> Script[None]:
        """Only to see whether the other user is let in."""
        self.access = yield from self.experiment.send((yield from self._stage()), ACCESS)

    def run(self, *, thorough: bool) -> Script[None]:
        """A `thorough` one reads twice beforehand, to learn what moves by itself."""
        send, draft = self.experiment.send, (yield from self._stage())
        if draft is None:
            return
        self.staged = True
        victim, reads = self._owners.twins[self.aim.victims[-1]], draft.route.role is Role.READ
        # A private customer's reviews may be public, so a filtered list is judged by its items.
        subject = self._listed if self._listed and self.aim.form not in (DIRECT, OWN_PARENT) else victim
        self.is_private = yield from self._look_for_privacy(subject, draft)
        if not self.is_private:
            return
        observers = []
        for observer in list(self._observers(victim, draft))[:_OBSERVERS]:
            before = yield from send(observer, BEFORE)
            if before and before.ok and not reads:
                observers.append(observer)
                yield from send(observer if thorough else None, AGAIN)
        self.access = done = yield from send(draft, ACCESS)
        if done is None or not done.ok:
            return
        for observer in observers:
            yield from send(observer, AFTER)
        if done.made and not access.proof_of(calls(self.experiment), self.aim.form):
            yield from self._compare(self.stager.reading(done.made, self.other), access.RESULT, access.RECEIVED)
        if reads and self.finding:
            yield from self._as_anyone(draft)

    def _stage(self) -> Script[Draft | None]:
        aim, owners = self.aim, self._owners
        for victim in aim.victims:
            if (twin := (yield from owners.make(victim))) is None:
                return None
            self._others.lent[victim] = twin
        for victim in aim.victims if Way.HISTORY in aim.way else ():
            yield from owners.change(victim, aim.recipe)
        if aim.recipe.route.role is Role.READ and aim.form != LISTING and not aim.recipe.route.is_item:
            yield from self._fill_list(aim.victims[-1])
        return (yield from self._others.prepare(aim.recipe, aim.way))

    def _fill_list(self, victim: Resource) -> Script[None]:
        """An empty list shows nothing. The owner adds an item that belongs to the object."""
        stager, owners = self.stager, self._owners
        makers = (each for each in stager.world.by_shape[self.aim.recipe.route.shape] if each.role is not Role.READ)
        for recipe in (each for route in makers if route.role is not Role.DELETE for each in stager.recipes(route)):
            if alike := next((each for each in owners.supports(recipe) if each.nouns == victim.nouns), None):
                owners.twins[alike] = owners.twins[victim]
                done = yield from owners.repeat(recipe, privacy.SET_UP)
                self._listed = done.made if done else None
                return

    def _as_anyone(self, read: Draft) -> Script[None]:
        send, roles = self.experiment.send, (privacy.OTHER_READ, privacy.OTHER_LIST)
        private = [done.draft for role, done in self.experiment.sent if role in roles][-1]
        done = yield from send(replace(read, identity=ANONYMOUS, intent=Intent.CREDENTIALS), access.ANYONE)
        if done and done.ok:
            yield from send(replace(private, identity=ANONYMOUS, intent=Intent.CREDENTIALS), access.GUEST)

    def _observers(self, victim: Resource, draft: Draft) -> Iterator[Draft]:
        """The owner's reads that may show what the other user saw or did."""
        stager, form = self.stager, self.aim.form
        own, item = self._owners.rebuilt(self.aim.recipe.draft), stager.reading(victim, self.owner)
        if draft.route.role is Role.READ:
            yield from filter(None, [item if form == LISTING else own])
            return
        here = stager.along(own, own.route.shape, self.owner) if form in (DIRECT, OWN_PARENT) else None
        found = {each.route: each for each in (item, here) if each}
        if not found or (own.route.is_item and own.route.variables[-1].slot not in own.picks):
            found |= {each.route: each for each in (stager.along(own, own.route.home, self.owner),) if each}
        yield from found.values()
        if not own.route.is_item and not here:
            yield from stager.parts_of(victim, self.owner)

    def _look_for_privacy(self, victim: Resource, draft: Draft) -> Script[bool]:
        for resource in [each for each in victim.lineage if each.birth][:_ANCESTORS]:
            read = self.stager.reading(resource, self.other)
            is_aim = read is not None and self.aim.form == DIRECT and read.route is draft.route
            open_to_other = False
            if read and not is_aim:
                open_to_other = yield from self._compare(read, privacy.OTHER_READ, privacy.OWNER_READ)
            if privacy.evidence(calls(self.experiment)) or self.aim.form == LISTING:
                break
            if (listing := self._listing(resource, read)) and not (
                self.aim.form == DIRECT and listing.route is draft.route
            ):
                yield from self.experiment.send(replace(listing, identity=self.owner), privacy.OWNER_LIST)
                yield from self.experiment.send(listing, privacy.OTHER_LIST)
                if privacy.is_listed_for_other(calls(self.experiment)):
                    break
            if privacy.evidence(calls(self.experiment)):
                if read and open_to_other and draft.route.role is not Role.READ:
                    yield from self._as_anyone(read)
                break
        if privacy.evidence(calls(self.experiment)):
            return True
        return draft.route.is_item and draft.route.role is not Role.READ and (yield from self._is_guarded(draft))

    def _compare(self, draft: Draft | None, other_role: str, owner_role: str) -> Script[bool]:
        """Whether the other user may. A refusal says something only if the owner may."""
        done = yield from self.experiment.send(draft, other_role)
        if draft and done and done.exchange.status in privacy.REFUSALS:
            own = yield from self.experiment.send(replace(draft, identity=self.owner), owner_role)
            if own and own.ok and done.exchange.status == 404:  # it may not have been there yet
                done = yield from self.experiment.send(draft, other_role)
        return bool(done and done.ok)

    def _listing(self, resource: Resource, read: Draft | None) -> Draft | None:
        """The collection that the item's own path goes through. One such as /me/posts says nothing of privacy."""
        source = read or next((done.draft for _, done in self.experiment.sent if done.made is resource), None)
        return source and self.stager.along(source, source.route.home, self.other)

    def _is_guarded(self, draft: Draft) -> Script[bool]:
        """Whether another update of the same item is refused."""
        routes = [each for each in self.stager.world.by_shape[draft.route.shape] if each.role is Role.WRITE]
        recipes = [each for route in routes if route is not draft.route for each in self.stager.recipes(route)[:1]]
        for recipe in recipes[:1]:
            update = self.stager.at_path_of(self._others.rebuilt(recipe.draft), draft)
            yield from self._compare(update, privacy.OTHER_UPDATE, privacy.OWNER_UPDATE)
        return privacy.update_refusal(calls(self.experiment)) is not None
