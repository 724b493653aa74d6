"""What an operation's method and path suggest: the resource it is about, its parents, and what it does to them."""

from dataclasses import dataclass
from enum import Enum

from resthound.model.api import Api, Operation
from resthound.model.http import SAFE_METHODS
from resthound.model.slots import Location, Slot
from resthound.spec.names import Words, is_plural, words
from resthound.spec.templates import parse_template

MAKING = frozenset({"new", "create", "add", "register", "signup", "save", "upload", "insert"})
LISTING = frozenset({"search", "list", "all", "latest", "find", "query"})
DISRUPTIVE = frozenset({
    "delete", "remove", "purge", "reset", "clear", "wipe", "destroy", "shutdown", "restart", "rename", "transfer",
    "archive", "disable", "deactivate", "suspend", "ban", "flush", "truncate",
})  # fmt: skip


class Role(Enum):
    READ = "read"
    CREATE = "create"
    ACT = "act"  # a POST that names a verb, such as /orders/{id}/pay
    WRITE = "write"
    DELETE = "delete"


@dataclass(frozen=True, slots=True)
class Variable:
    slot: Slot
    place: str  # the path up to and including it, with every variable as {}
    collection: str  # the place without the variables at its end
    context: Words  # the literal before it; empty unless it is the last of its run, as `repo` is in {owner}/{repo}


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    operation: Operation
    key: str
    role: Role
    shape: str  # the path with every variable as {}
    home: str  # the collection whose items it handles
    subject: Words  # that collection's name
    tail: Words  # the literals after the last variable
    vocabulary: frozenset[str]  # every word of its literals
    variables: tuple[Variable, ...]
    is_item: bool  # its path ends in a variable
    has_items: bool  # another path goes on from its home with a variable
    may_act: bool  # an ACT, or a CREATE that is named like one: some frameworks document a 201 for every POST

    @property
    def parents(self) -> set[str]:
        """The nouns of the collections that its path goes through."""
        return {word for variable in self.variables for word in variable.context[-1:]}


def says_created(operation: Operation) -> bool:
    return any(reply.status == "201" for reply in operation.replies)


def _without_final_variables(shape: str) -> str:
    while shape.endswith("/{}"):
        shape = shape[:-3]
    return shape


def _variables(operation: Operation) -> tuple[list[str], list[Variable]]:
    segments = [segment for segment in parse_template(operation.path).segments if segment != ("",)]
    parts = ["{}" if len(segment) > 1 else segment[0] for segment in segments]
    variables = []
    for index, segment in enumerate(segments):
        place = "/" + "/".join(parts[: index + 1])
        collection = _without_final_variables(place)
        context = () if parts[index + 1 : index + 2] == ["{}"] else words(collection.rpartition("/")[2])
        for position, name in enumerate(segment[1::2]):
            own = (place + "+" * position, collection, () if position else context)
            variables.append(Variable(Slot.of(Location.PATH, name), *own))
    return parts, variables


def routes_of(api: Api) -> dict[str, Route]:
    parsed = {key: _variables(operation) for key, operation in api.operations.items()}
    collections = {variable.collection for _, variables in parsed.values() for variable in variables}
    return {key: _route(api.operations[key], *parsed[key], collections) for key in parsed}


def _route(operation: Operation, parts: list[str], variables: list[Variable], collections: set[str]) -> Route:
    shape = "/" + "/".join(parts)
    last = parts[-1] if parts else ""
    verb = (words(last) or ("",))[0]
    home = _without_final_variables(shape)
    if words(last) == (verb,) and verb in MAKING | LISTING and len(parts) > 1:
        home = home.rpartition("/")[0]
    if operation.method == "POST":
        creates = (
            verb in MAKING or says_created(operation) or (last != "{}" and (shape in collections or is_plural(last)))
        )
        role = Role.CREATE if creates and verb not in LISTING else Role.WRITE if last == "{}" else Role.ACT
    elif operation.method in SAFE_METHODS:
        role = Role.READ
    else:
        role = Role.DELETE if operation.method == "DELETE" else Role.WRITE
    names_things = is_plural(last) and not (verb in DISRUPTIVE and len(words(last)) > 1)  # not /purgeLogs
    surely_creates = verb in MAKING or shape in collections or names_things
    return Route(
        operation,
        operation.key,
        role,
        shape,
        home,
        subject=words(home.rpartition("/")[2]),
        tail=words(shape.rpartition("{}")[2]),
        vocabulary=frozenset(words(shape)),
        variables=tuple(variables),
        is_item=last == "{}",
        has_items=home in collections,
        may_act=role is Role.ACT or (role is Role.CREATE and not surely_creates),
    )
