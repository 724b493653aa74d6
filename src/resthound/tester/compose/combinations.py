"""The parameter agent's choices: which optional inputs a request carries besides the required ones."""

import math
from random import Random

from resthound.model.slots import BODY, Location, Slot
from resthound.spec.names import words
from resthound.tester import tuning
from resthound.tester.description.forms import Form
from resthound.tester.vocabulary import STAMPS, VERSIONS

# Each with its prior. "bare" also leaves required lists as short as they may be.
# "writable" leaves out what a server sets itself, for where one schema serves both requests and replies.
# "some" draws a sample of one size: its strata run from one input to half of them.
PRIORS = {
    "required": 0.85, "example": 0.7, "writable": 0.66, "plain": 0.62, "flags": 0.55, "body": 0.55, "bare": 0.5,
    "all": 0.35, "some 1": 0.45, "some 2": 0.42, "some quarter": 0.4, "some half": 0.38,
}  # fmt: skip


def optional_inputs(form: Form) -> list[Slot]:
    """Parameters and the body's own properties. What lies deeper comes along with them, or not, by chance."""
    return [
        slot
        for slot, field in form.inputs.items()
        if not field.required
        and slot != BODY
        and len([token for token in slot.inner if token != "0"]) <= (slot.location is Location.BODY)
    ]


def priors_for(form: Form, optional: list[Slot], *, examples: bool) -> dict[str, float]:
    in_body = [slot for slot in optional if slot.location is Location.BODY]
    useful = {
        "required": True,
        "example": examples and any(form.examples(slot) for slot in optional),
        "bare": any(field.kind == "array" and not form.optional_holders(slot) for slot, field in form.inputs.items()),
        "writable": 0 < sum(_is_servers_own(form, slot) for slot in in_body) < len(in_body),
        "plain": bool(in_body),
        "flags": any(form.inputs[slot].kind == "boolean" for slot in in_body),
        "body": bool(in_body),
        "all": len(optional) > len(in_body),
        "some 1": len(optional) > 1,
        "some 2": len(optional) > 2,
        "some quarter": len(optional) > 10,
        "some half": len(optional) > 5,
    }
    priors = {name: prior for name, prior in PRIORS.items() if useful[name]}
    if in_body and not any(
        field.required for slot, field in form.inputs.items() if slot.location is Location.BODY and len(slot.inner) == 1
    ):
        priors["required"] = tuning.EMPTY_BODY_PRIOR  # a description that requires nothing of a body rarely means it
    return priors


def chosen_by(combination: str, form: Form, optional: list[Slot], referring: set[Slot], random: Random) -> set[Slot]:
    """`referring` are the inputs that name other resources."""
    in_body = {slot for slot in optional if slot.location is Location.BODY}
    match combination.split():
        case ["example"]:
            shown = {slot for slot in optional if form.examples(slot) and slot.location is not Location.HEADER}
            return shown & in_body or shown
        case ["writable"]:
            return {slot for slot in in_body if not _is_servers_own(form, slot)}
        case ["plain"]:
            return {slot for slot in in_body - referring if form.inputs[slot].kind != "boolean"}
        case ["flags"]:
            return {slot for slot in in_body if form.inputs[slot].kind == "boolean"}
        case ["body"]:
            return in_body
        case ["all"]:
            return set(optional)
        case ["some", size]:
            share = {"quarter": len(optional) / 4, "half": len(optional) / 2}.get(size) or int(size)
            return set(random.sample(optional, min(math.ceil(share), len(optional))))
    return set()


def _is_servers_own(form: Form, slot: Slot) -> bool:
    name = words(slot.name)
    is_own_id = name[-1:] in (("id",), ("uuid",)) and set(form.route.subject).issuperset(name[:-1])
    return is_own_id or name in VERSIONS or not STAMPS.isdisjoint(name[:2])
