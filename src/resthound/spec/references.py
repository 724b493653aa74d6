"""The documents of one description: where each value stands, where `$ref` leads, and what may be read."""

import os.path
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Final
from urllib.parse import unquote, urljoin, urlsplit

from resthound.model.errors import UsageError
from resthound.model.http import ABSENT
from resthound.model.slots import escape, follow, tokens_of
from resthound.model.text import DOCUMENT_BYTES, one_line
from resthound.spec.documents import parse_document

DOCUMENT_LIMIT: Final = 10_000
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+:")  # two letters at least: C: is a drive


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def origin_of(url: str) -> str | None:
    """Scheme, host and port in one spelling; None for anything but a sound HTTP URL."""
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
    sound = is_url(url) and parts.hostname and "\\" not in parts.netloc
    return f"{parts.scheme}://{parts.hostname}:{port}" if sound else None


def shown(location: str) -> str:
    """A location without the parts of a URL that may hold a secret."""
    return re.sub(r"//[^/]*@", "//", location.partition("?")[0], count=1) if is_url(location) else location


@dataclass(slots=True)
class Node:
    """A value and its place. Asking for what is not there gives a node of None, so wrong shapes never raise."""

    value: Any
    document: str
    tokens: tuple[str, ...] = ()

    def __getitem__(self, key: str) -> "Node":
        value = self.value.get(key) if isinstance(self.value, dict) else None
        return Node(value, self.document, (*self.tokens, key))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def holding(self, value: Any) -> "Node":
        return Node(value, self.document, self.tokens)

    def entries(self) -> list[tuple[str, "Node"]]:
        return [(key, self[key]) for key in self.value] if isinstance(self.value, dict) else []

    def elements(self) -> list["Node"]:
        """The items of a list. A lone value counts as a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [Node(item, self.document, (*self.tokens, str(index))) for index, item in enumerate(self.value)]

    @property
    def text(self) -> str:
        return str(self.value) if type(self.value) in (str, int, float) else ""

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(element.text for element in self.elements() if element.text)

    @property
    def flag(self) -> bool:
        return self.value is True or self.text.lower() in ("true", "yes")


class Documents:
    """Reads each document once, and gathers the warnings about them."""

    def __init__(
        self, root: str, read: Callable[[str], bytes], allowed_origins: Iterable[str] = (), overlays: Sequence[str] = ()
    ) -> None:
        self._read = read
        self._origins = {origin_of(url) for url in (root, *allowed_origins)} - {None}
        self._warnings: dict[str, dict[str, None]] = {}  # places by message
        self._unreadable: dict[str, str] = {}
        self._names: dict[str, dict[str, Node]] = {}
        self.raw = {root: read(root)}
        self._size = len(self.raw[root])
        self._parsed: dict[str, Any] = {}
        self._root = root
        for location in overlays:
            self._apply_overlay(location)

    def _apply_overlay(self, location: str) -> None:
        from resthound.spec.overlays import apply_overlay  # loads the JSONPath library

        name = shown(location.split(" ", 2)[2])
        overlay = parse_document(self._bytes(location), name)
        for warning in apply_overlay(self.root.value, overlay, name):
            place, _, message = warning.partition(": ")
            self._warnings.setdefault(message, {})[place] = None

    @property
    def root(self) -> Node:
        return self._open(self._root)

    def warn(self, node: Node, message: str) -> None:
        document = "" if node.document == self._root else shown(node.document)
        place = f"{document}#{''.join(f'/{escape(token)}' for token in node.tokens)}"
        self._warnings.setdefault(message, {})[place] = None

    @property
    def warnings(self) -> tuple[str, ...]:
        """One line for each thing that is wrong, with the first place where it is."""
        lines = []
        for message, places in self._warnings.items():
            others = f" (and in {len(places) - 1} more places)" if len(places) > 2 else ""
            where = " and ".join(places) if len(places) == 2 else next(iter(places))
            lines.append(f"{one_line(where, 400)}: {one_line(message, 400)}{others}")
        return tuple(lines)

    def resolved(self, node: Node) -> Node:
        """The end of a chain of references, overlaid with their siblings. A node of None if the chain breaks."""
        siblings: dict[str, Any] = {}
        seen = set()
        while "$ref" in node:
            if (node.document, node.tokens) in seen:
                self.warn(node, "the $ref leads back to itself")
                return node.holding(None)
            seen.add((node.document, node.tokens))
            siblings = {key: value for key, value in node.value.items() if key != "$ref"} | siblings
            target = self.target(node, node.value["$ref"])
            if target is None:
                return node.holding(None)
            node = target
        return node.holding(node.value | siblings) if siblings and isinstance(node.value, dict) else node

    def target(self, holder: Node, reference: Any) -> Node | None:
        """Where one reference leads. None, with a warning, if nowhere."""
        try:
            if not isinstance(reference, str):
                raise UsageError("it is not a string (in YAML, quote a value that starts with #)")
            return self._find(holder, reference.strip())
        except (UsageError, ValueError) as error:
            self.warn(holder, f"a $ref is read as any value: {error}")
            return None

    def _find(self, holder: Node, reference: str) -> Node:
        address, _, fragment = reference.partition("#")
        scope, base = self._scope(holder)
        if address:
            named = self._named(holder.document)
            scope = named.get(urljoin(base, address)) or self._open(self._locate(holder.document, address))
        if not fragment:
            return scope
        for start in (scope, self._open(scope.document)):
            # Generators often leave a % in a name unescaped, or forget the first slash.
            for pointer in (unquote(fragment), fragment, f"/{fragment}" if "/" in fragment else ""):
                if pointer.startswith("/") and (value := follow(start.value, tokens_of(pointer))) is not ABSENT:
                    return Node(value, start.document, start.tokens + tokens_of(pointer))
        named = self._named(scope.document)
        anchor = named.get(f"{self._scope(scope)[1]}#{fragment}")
        if anchor is None:
            raise UsageError(f"there is nothing at {shown(address)}#{fragment}")
        return anchor

    def _scope(self, node: Node) -> tuple[Node, str]:
        """The nearest enclosing schema with an `$id`, else the document; and the URI that it goes by."""
        scope, base = Node(self._parsed[node.document], node.document), ""
        value = scope.value
        for depth in range(len(node.tokens) + 1):
            if isinstance(value, dict) and isinstance(value.get("$id"), str) and not value["$id"].startswith("#"):
                scope, base = Node(value, node.document, node.tokens[:depth]), urljoin(base, value["$id"].rstrip("#"))
            value = follow(value, node.tokens[depth : depth + 1])
        return scope, base

    def _named(self, document: str) -> dict[str, Node]:
        """The schemas of a document that have an `$id` or an anchor, by URI."""
        if document not in self._names:
            self._names[document] = names = {}
            for node in _mappings(self._open(document)):
                if identifier := node["$id"].text:
                    names[self._scope(node)[1] + (identifier if identifier.startswith("#") else "")] = node
                if anchor := node["$anchor"].text or node["$dynamicAnchor"].text:
                    names[f"{self._scope(node)[1]}#{anchor}"] = node
        return self._names[document]

    def _locate(self, holder: str, address: str) -> str:
        if is_url(holder) or is_url(address):
            url = urljoin(holder, address) if is_url(holder) else address
            if not is_url(url):
                raise UsageError("a remote document may only refer to HTTP URLs")
            if origin_of(url) not in self._origins:
                raise UsageError(f"{urlsplit(shown(url)).netloc} is not the spec's own origin, nor an allowed one")
            return url
        path = unquote(re.sub(r"^file:(//(?=/))?", "", address)).replace("\\", "/")
        if _SCHEME.match(path) or path.startswith("//"):
            raise UsageError("it names neither a file nor an HTTP URL")
        location = os.path.normpath(os.path.join(os.path.dirname(holder), path))  # noqa: PTH118, PTH120
        return self._root if location == os.path.normpath(self._root) else location

    def _open(self, location: str) -> Node:
        if location in self._unreadable:
            raise UsageError(self._unreadable[location])
        if location not in self._parsed:
            try:
                self._parsed[location] = parse_document(self._bytes(location), shown(location))
            except (UsageError, OSError) as error:
                self._unreadable[location] = str(error)
                raise UsageError(str(error)) from None
        return Node(self._parsed[location], location)

    def _bytes(self, location: str) -> bytes:
        if location not in self.raw:
            if len(self._parsed) + len(self._unreadable) >= DOCUMENT_LIMIT or self._size > DOCUMENT_BYTES:
                raise UsageError(f"the spec is over the limit of {DOCUMENT_LIMIT} files or {DOCUMENT_BYTES >> 20} MB")
            self.raw[location] = self._read(location)
            self._size += len(self.raw[location])
        return self.raw[location]


def _mappings(start: Node) -> Iterator[Node]:
    pending = [start]
    while pending:
        node = pending.pop()
        if isinstance(node.value, dict):
            yield node
            pending += [node[key] for key, value in node.value.items() if isinstance(value, dict | list)]
        elif isinstance(node.value, list):
            pending += node.elements()
