"""Sends recorded requests again, as scripts, so that they pass the policy and teach the world like any others."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from random import Random
from typing import Any

from msgspec import structs

from resthound.cases.plans import HELD_BACK, Plan, Recorded, Resent
from resthound.model.http import ABSENT, SAFE_METHODS, Exchange, Request
from resthound.model.slots import Location, Slot, value_at, walk, with_value
from resthound.model.steps import ANONYMOUS, IMPOSTOR, Intent, Step
from resthound.net.context import CONTEXT_HEADERS
from resthound.spec.decoding import decode
from resthound.spec.routing import Router
from resthound.spec.schemas import schemas_of
from resthound.store.secrets import MASK, MASK_BYTES
from resthound.tester.description.forms import generic
from resthound.tester.description.keywords import choices_of, coerced, fits
from resthound.tester.explorer import Explorer
from resthound.tester.graph.graph import Graph
from resthound.tester.rebinding import Rebinder, look_alikes
from resthound.tester.renaming import another
from resthound.tester.scripts.script import Script, at_once
from resthound.tester.world.drafts import Done, Draft

_OF_ONE_SENDING = CONTEXT_HEADERS | {b"host", b"content-length", b"transfer-encoding", b"connection"}
_LOST = (404, 500)  # what servers answer to an id that names nothing
_NOT_A_CLASH = (0, 401, 404, 405, 429)
_WORD = 4  # characters, from which a text is taken to be the same name wherever it stands
_TRIES_FOR_A_NAME = 20
_ENOUGH = 3  # writes that new names cured, or did not, before that is expected of the next


@dataclass(slots=True)
class _Scene:
    """What stands for what, in one case or in all of a history."""

    sent: dict[int, tuple[Exchange, Done]] = field(default_factory=dict)  # by the recorded exchange
    names: dict[Any, Any] = field(default_factory=dict)
    experiments: dict[int, int] = field(default_factory=dict)


class Replayer:
    def __init__(self, explorer: Explorer, random: Random) -> None:
        self._brief, self._world, self._composer = explorer.brief, explorer.world, explorer.composer
        self._rebinder = Rebinder(explorer.parts.get(Graph), explorer.world.pool, schemas_of(explorer.brief.api))
        self._policy, self._random = explorer.policy, random
        self._router: Router | None = None
        self._history = _Scene()
        self._experiments = count(-1, -1)  # apart from those of the strategies
        self._meant: dict[tuple[Slot, Slot, str], Slot] = {}  # the field that an input needs, for the one recorded
        self._clashes = 0
        self._given: set[str | int] = set()  # a short name has few orders, and many cases may share it
        self._cured_crashes: set[int] = set()
        self._fruitless: Counter[str] = Counter()

    def script(self, plan: Plan, results: list[Resent]) -> Script[None]:
        """Adds a result for each step as it goes. Those of plans `as_recorded` build on one another."""
        scene = self._history if plan.as_recorded else _Scene()
        for _, group in groupby(plan.steps, key=lambda each: (each.step and each.step.batch) or -each.id):
            steps = list(group)
            bound = [self._bind(each, scene, plan) for each in steps]
            drafts = [each for each in bound if isinstance(each, Draft)]
            if len(drafts) < len(steps):
                obstacle = next(each for each in bound if isinstance(each, str))
                results += [Resent(each, None, obstacle) for each in steps]
                continue
            replies = (
                (yield from at_once(drafts))
                if len(steps) > 1
                else [(yield from self._send_as_meant(steps[0], drafts[0], scene, plan))]
            )
            for each, done in zip(steps, replies or [None] * len(steps), strict=True):
                results.append(
                    Resent(each, done.exchange, clashed=done.id in self._cured_crashes)
                    if done
                    else Resent(each, None, HELD_BACK)
                )
                if done:
                    scene.sent[each.id] = each.exchange, done
                if done and done.draft.injection and not self._was_hit(done):
                    results[-1] = Resent(each, None, f"no call came to --inject that is {done.draft.injection.call}")
            last = results[-1]
            broken = last.then.needed and last.then.exchange.succeeded and not (last.now and last.now.succeeded)
            if broken and not plan.as_recorded and len(steps) == 1:
                return

    def _was_hit(self, done: Done) -> bool:
        interceptor = self._brief.interceptor
        return bool(interceptor and any(call.hit for call in interceptor.calls(done.exchange.trace_id)))

    def admits(self, request: Request, base_path: str) -> bool:
        """Another tool's request is sent byte for byte, so the policy judges what it decodes to."""
        self._router = self._router or Router(self._brief.api, base_path)
        if (match := self._router.match(request)) is None:
            return request.method in (*SAFE_METHODS, "POST") or not self._brief.protect_existing
        form = self._composer.form(self._world.routes[match.operation.key])
        return self._policy.admits(Draft(form, decode(self._brief.api, match, request)))

    def _send_as_meant(self, recorded: Recorded, draft: Draft, scene: _Scene, plan: Plan) -> Script[Done | None]:
        """The first issue has both `id` and `number` 1, so a path may have been recorded with the wrong one."""
        first, then = (yield from self._send(recorded, draft, scene, plan)), recorded.exchange
        if first is None or recorded.step is None or first.exchange.status not in _LOST:
            return first
        if then.status in (404, first.exchange.status):
            return first
        for slot, ref in recorded.step.refs.items():
            meaning = slot, ref.slot, scene.sent[ref.exchange][1].route.key
            parents = (pick for other, pick in draft.picks.items() if other != slot and other.location is Location.PATH)
            in_ours = any(pick.resource.birth for pick in parents)  # so that a wrong guess meets nobody else's
            if slot.location is Location.PATH and in_ours and meaning not in self._meant:
                for other_field in look_alikes(ref, scene.sent[ref.exchange][0], scene.sent[ref.exchange][1].exchange):
                    self._meant[meaning] = other_field
                    other = self._bind(recorded, scene, plan)
                    done = (yield other) if isinstance(other, Draft) else None
                    if done and done.exchange.as_meant().status == then.status:
                        return done
                    del self._meant[meaning]
        return first

    def _send(self, recorded: Recorded, draft: Draft, scene: _Scene, plan: Plan) -> Script[Done | None]:
        """A write that worked then may now meet a name that is taken, so it is tried with others."""
        then, key = recorded.exchange, draft.route.key
        first = yield draft
        if first is None or draft.injection or not then.succeeded or then.request.method in SAFE_METHODS:
            return first
        if first.exchange.as_meant().status in (then.status, *_NOT_A_CLASH) or self._fruitless[key] >= _ENOUGH:
            return first
        # A crash may come after the write was stored. Then any second try works, and no name was at fault.
        if first.exchange.status >= 500 and (control := (yield draft)) and control.ok:
            return first if plan.as_recorded else control
        texts = {slot for slot, value in walk(draft.values) if self._is_free_text(draft, slot, value)}
        for slots in (
            [draft.invented] if first.ok or texts <= draft.invented else [draft.invented, texts | draft.invented]
        ):
            names: dict[Any, Any] = {}
            other = self._renamed(draft, slots, names)
            done = (yield other) if other.values != draft.values else None
            if done and done.exchange.as_meant().status == then.status:
                recorded_as = {new: old for old, new in scene.names.items()}
                scene.names |= {recorded_as.get(old, old): new for old, new in names.items()}
                self._clashes += plan.as_recorded
                self._fruitless[key] = 0
                self._cured_crashes.update([done.id] if first.exchange.status >= 500 else [])
                return done
        self._fruitless[key] += 1
        return first

    def _is_free_text(self, draft: Draft, slot: Slot, value: Any) -> bool:
        if not isinstance(value, str) or slot.location is not Location.BODY or slot in draft.picks:
            return False
        return len(value) >= _WORD and not choices_of(draft.form.schema_of(slot))

    def _bind(self, recorded: Recorded, scene: _Scene, plan: Plan) -> Draft | str:
        """The draft, or why there can be none."""
        step = recorded.step
        if step is None or step.operation not in self._world.routes:
            return "the spec has no such operation"
        interceptor = self._brief.interceptor
        if step.injection and not (interceptor and step.injection.service in interceptor.services):
            return f"it needs --inject for {step.injection.service}"
        strange = step.identity not in (None, ANONYMOUS, IMPOSTOR, *self._brief.identities)
        if strange and (plan.as_recorded or step.part):
            return f"no identity is named {step.identity}"
        draft = self._draft(step, scene, plan)
        for slot, ref in step.refs.items():
            old, (then, done) = value_at(step.values, slot), scene.sent.get(ref.exchange, (None, None))
            if done:
                ref = replace(ref, slot=self._meant.get((slot, ref.slot, done.route.key), ref.slot))
            pick = done and self._rebinder.pick(
                ref, scene.names.get(old, old), then if plan.as_recorded else None, done
            )
            if not pick:
                return f"there is no value for its {slot}"
            draft = structs.replace(_with(draft, slot, _like(old, pick.value)), picks={**draft.picks, slot: pick})
        renewing = recorded.exchange.request.method not in SAFE_METHODS  # a read may have guessed a real name
        invented = draft.invented if not plan.as_recorded or self._clashes >= _ENOUGH else frozenset()
        slots = [
            slot
            for slot, value in walk(draft.values)
            if type(value) in (str, int) and slot not in draft.picks
            if (renewing and (slot in invented or value in plan.renew))
            or (value in scene.names and (slot in draft.invented or len(str(value)) >= _WORD))
        ]
        return self._completed(self._renamed(draft, slots, scene.names))

    def _draft(self, step: Step, scene: _Scene, plan: Plan) -> Draft:
        route = self._world.routes[step.operation]
        described = any(body.media_type == step.media_type for body in route.operation.bodies)
        earlier = step.after if plan.as_recorded else scene.sent
        part = step.part
        if part:
            if part.experiment not in scene.experiments:
                scene.experiments[part.experiment] = next(self._experiments)
            part = replace(part, experiment=scene.experiments[part.experiment])
        return Draft(
            self._composer.form(route, step.media_type if described else None),
            step.values,
            invented=frozenset(step.invented),
            media_type=step.media_type,
            raw_body=step.raw_body,
            identity=step.identity,
            intent=Intent.SHRINK if step.intent in (Intent.UPKEEP, Intent.CLEAN_UP) else step.intent,
            note=step.note,
            mutated=step.mutated or _spoiled_parameter(step),
            vetted=step.vetted,
            after=tuple(scene.sent[number][1].id for number in earlier if number in scene.sent),
            part=part,
            pause=step.pause,
            injection=step.injection,
            awaits=step.pause > 0,
        )

    def _renamed(self, draft: Draft, slots: Iterable[Slot], names: dict[Any, Any]) -> Draft:
        for slot in sorted(slots):
            old, schema = value_at(draft.values, slot), draft.form.schema_of(slot)
            if type(old) not in (str, int) or slot in draft.picks:
                continue
            if old not in names:
                tries = (another(old, self._random) for _ in range(_TRIES_FOR_A_NAME))
                new = next((each for each in tries if each not in self._given), old)
                self._given.add(new)
                names[old] = new if fits(schema, new) == fits(schema, old) else old
            if names[old] != old:
                draft = structs.replace(_with(draft, slot, names[old]), invented=draft.invented | {slot})
        return draft

    def _completed(self, draft: Draft) -> Draft:
        """With the values that the user has pinned, and with new ones where the recording has a mask."""
        for slot, value in list(walk(draft.values)):
            wanted = draft.form.inputs.get(generic(slot))
            pinned = self._composer.supplies.pinned.lookup(draft.form, wanted) if wanted else []
            masked = isinstance(value, str) and value.startswith(MASK) and slot not in draft.picks
            if wanted and pinned and slot != draft.mutated and str(value) not in map(str, pinned):
                draft = draft.with_literal(slot, coerced(wanted.schema, pinned[0]))
            elif masked and wanted:
                draft = self._composer.including(draft.with_literal(slot, ABSENT), slot)
            elif masked and slot in self._brief.taken:
                draft = draft.with_literal(slot, ABSENT)
        return draft


def _with(draft: Draft, slot: Slot, new: Any) -> Draft:
    """Also in a body that was spoiled as bytes, as far as the old value can be found there."""
    old, raw = str(value_at(draft.values, slot)).encode(errors="replace"), draft.raw_body
    if raw and old and slot.location is Location.BODY:
        raw = re.sub(rb"(?<!\w)%s(?!\w)" % re.escape(old), lambda _: str(new).encode(errors="replace"), raw, count=1)
    return structs.replace(draft, values=with_value(draft.values, slot, new), raw_body=raw)


def _spoiled_parameter(step: Step) -> Slot | None:
    """A version-1 recording names the spoiled input only in the step's note."""
    named: Iterator[Slot] = (slot for slot in step.values if step.note.startswith(f"{slot}: "))
    return next(named, None)


def _like(old: Any, new: Any) -> Any:
    if isinstance(old, str):
        return str(new)
    return int(new) if isinstance(old, int) and isinstance(new, str) and new.isascii() and new.isdecimal() else new


def moved(request: Request, old_base: str, new_base: str) -> Request:
    """Another tool's request, for a server at another base path and without what belonged to its first sending."""
    headers = [(name, value) for name, value in request.headers if name.lower() not in _OF_ONE_SENDING]
    target = request.target
    if f"{request.path}/".startswith(f"{old_base}/"):
        target = new_base.encode() + target.removeprefix(old_base.encode())
        target = target if target.startswith(b"/") else b"/" + target
    return replace(request, target=target, headers=tuple(each for each in headers if MASK_BYTES not in each[1]))
