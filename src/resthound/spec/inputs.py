"""An operation's parameters and bodies, from either way of writing them: Swagger 2.0's or OpenAPI 3's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Final

from resthound.model.api import Content, Parameter, Schema
from resthound.model.http import essence
from resthound.model.slots import Location
from resthound.spec.dialects import SchemaReader
from resthound.spec.keywords import as_type
from resthound.spec.media import EVENTS, FORM, JSON, JSON_LINES, MULTIPART
from resthound.spec.references import Documents, Node
from resthound.spec.templates import Template

_PLACES: Final = {place.lower(): place for place in ("path", "query", "header", "cookie", "body", "formData")} | {
    "form": "formData",
    "url": "path",
    "headers": "header",
}
_QUERY_STYLES: Final = ("form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject")
_STYLES: Final = {  # the default comes first
    Location.PATH: ("simple", "label", "matrix"),
    Location.QUERY: _QUERY_STYLES,
    Location.HEADER: ("simple",),
    Location.COOKIE: ("form",),
}
_COLLECTION_STYLES: Final = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_RESERVED_HEADERS: Final = ("accept", "content-type", "authorization")  # OpenAPI 3 ignores parameters so named
_NOT_OF_THE_SCHEMA: Final = ("description", "required", "example", "examples", "x-example", "deprecated", "schema")


@dataclass(frozen=True, slots=True)
class Inputs:
    parameters: tuple[Parameter, ...]
    bodies: tuple[Content, ...]
    body_required: bool


class InputReader:
    def __init__(self, documents: Documents, schemas: SchemaReader, *, swagger: bool) -> None:
        self._documents = documents
        self._schemas = schemas
        self._swagger = swagger

    def read(self, template: Template, shared: Node, operation: Node) -> Inputs:
        """`shared` is the path item's list of parameters, which the operation's own override."""
        declared: dict[tuple[str, str], Node] = {}
        for holder in (shared, operation["parameters"]):
            for node in self._single_parameters(holder):
                if place := self._place(node, template):
                    name = "" if place == "body" else node["name"].text
                    declared[place, name.lower() if place == "header" else name] = node
        parameters = self._parameters(declared, template, operation)
        fields = [node for (place, _), node in declared.items() if place == "formData"]
        if operation["requestBody"].value is not None:
            body = self._documents.resolved(operation["requestBody"])
            unknown = (Content(JSON),) if body.value is None else ()
            return Inputs(parameters, self.contents(body, (JSON,)) or unknown, body["required"].flag)
        if swagger_body := declared.get(("body", "")):
            if fields:
                self._documents.warn(operation, "form parameters beside a body are ignored")
            return Inputs(parameters, self._swagger_bodies(swagger_body, operation), swagger_body["required"].flag)
        required = any(node["required"].flag for node in fields)
        return Inputs(parameters, self._forms(fields, operation) if fields else (), required)

    def contents(self, holder: Node, media_types: tuple[str, ...]) -> tuple[Content, ...]:
        """The bodies of a request or a response. `media_types` are those of a schema that stands outside `content`."""
        if holder["content"].value is None and holder["schema"].value is not None:
            schema, examples = self._schemas.read(holder["schema"]), holder["examples"]
            return tuple(
                Content(name, schema, (examples[name].value,) if name in examples else ()) for name in media_types
            )
        contents = []
        for name, entry in holder["content"].entries():
            if "/" not in name:
                self._documents.warn(entry, f"{name!r} is no media type; read as {JSON}")
            node = entry.holding({"schema": entry.value}) if name == "schema" else self._documents.resolved(entry)
            encoding = {key: rule.value for key, rule in node["encoding"].entries() if isinstance(rule.value, dict)}
            schema = self._schemas.read(node["schema"])
            if "itemSchema" in node and "schema" not in node and essence(name) in (*JSON_LINES, EVENTS):
                schema = {"type": "array", "items": self._schemas.read(node["itemSchema"])}
            contents.append(Content(name if "/" in name else JSON, schema, self._examples(node), encoding))
        return tuple(contents)

    def headers(self, reply: Node) -> tuple[Parameter, ...]:
        """A response's headers, which are written as parameters are, without `name` and `in`."""
        named = [(name, self._documents.resolved(entry)) for name, entry in reply["headers"].entries()]
        return tuple(
            self._parameter(node.holding(node.value | {"name": name}), Location.HEADER)
            for name, node in named
            if isinstance(node.value, dict)
        )

    def media_types(self, operation: Node, key: str) -> tuple[str, ...]:
        """Swagger's `consumes` or `produces`: the operation's own, or else the document's."""
        node = operation[key] if operation[key].value is not None else self._documents.root[key]
        return tuple(dict.fromkeys(name for name in node.texts if "/" in name))

    def _single_parameters(self, holder: Node) -> Iterator[Node]:
        """OpenAPI 3.2 can describe a whole query as one form, whose fields are then the parameters."""
        for node in map(self._documents.resolved, self._listed(holder)):
            if node["in"].text.lower() != "querystring":
                yield node
                continue
            form = next((entry for name, entry in node["content"].entries() if essence(name) == FORM), node[FORM])
            form = self._documents.resolved(form)
            schema = self._documents.resolved(form["schema"])
            if not (fields := schema["properties"].entries()):
                self._documents.warn(node, "a `querystring` that is no form with `properties` is ignored")
            for name, field in fields:
                rule = {key: value.value for key, value in form["encoding"][name].entries()}
                own = {"name": name, "in": "query", "required": name in schema["required"].texts, "schema": field.value}
                yield field.holding(rule | own)

    def _listed(self, holder: Node) -> list[Node]:
        holder = self._documents.resolved(holder)
        if isinstance(holder.value, dict) and holder.value and not holder["name"].text:
            self._documents.warn(holder, "`parameters` is a mapping; read as a list")
            entries = [(name, node) for name, node in holder.entries() if isinstance(node.value, dict)]
            return [node if "$ref" in node else node.holding({"name": name} | node.value) for name, node in entries]
        return holder.elements() if holder.value else []

    def _place(self, node: Node, template: Template) -> str | None:
        if node.value is None:
            return None
        name, place = node["name"].text, _PLACES.get(node["in"].text.lower())
        if not name and place != "body":
            self._documents.warn(node, "a parameter without a name is ignored")
            return None
        if place is None:
            place = "path" if name in template.variables else "query"
            self._documents.warn(node, f"a parameter's `in` is missing or unknown; read as {place}")
        if place == "path" and name in template.query_variables and name not in template.variables:
            return "query"
        if place == "path" and name not in template.variables:
            self._documents.warn(node, "a path parameter that is not in the path is ignored")
            return None
        return None if place == "header" and not self._swagger and name.lower() in _RESERVED_HEADERS else place

    def _parameters(
        self, declared: dict[tuple[str, str], Node], template: Template, operation: Node
    ) -> tuple[Parameter, ...]:
        found = [self._parameter(node, Location(place)) for (place, _), node in declared.items() if place in _STYLES]
        for location, names in ((Location.PATH, template.variables), (Location.QUERY, template.query_variables)):
            for name in names:
                if (location, name) not in declared:
                    self._documents.warn(operation, "a variable of the path has no parameter; read as a string")
                    style = _STYLES[location][0]
                    found.append(Parameter(name, location, {"type": "string"}, True, style, style == "form"))
        return tuple(found)

    def _parameter(self, node: Node, location: Location) -> Parameter:
        content = next(iter(self.contents(node, ())), None) if "content" in node else None
        schema = content.schema if content else self._own_schema(node)
        style, explode = self._style(node, location)
        return Parameter(
            name=node["name"].text,
            location=location,
            schema=_with_examples(schema, (*self._examples(node), *(content.examples if content else ()))),
            required=location is Location.PATH or node["required"].flag,
            style=style,
            explode=explode,
            media_type=content.media_type if content else None,
            description=node["description"].text,
        )

    def _own_schema(self, node: Node) -> Schema:
        """Swagger writes a parameter's schema into the parameter. Either way is read in either version."""
        if node["schema"].value is not None:
            schema = self._schemas.read(node["schema"])
            return {"default": node["default"].value} | schema if "default" in node else schema
        return self._schemas.read(node.holding({k: v for k, v in node.value.items() if k not in _NOT_OF_THE_SCHEMA}))

    def _style(self, node: Node, location: Location) -> tuple[str, bool]:
        default = _STYLES[location][0]
        if "style" not in node and (self._swagger or "collectionFormat" in node):
            collection = node["collectionFormat"].text
            return _COLLECTION_STYLES.get(collection, default), collection == "multi" and default == "form"
        style = node["style"].text or default
        if style == "cookie" and location is Location.COOKIE:
            style = default
        if style not in _STYLES[location]:
            self._documents.warn(node, f"`style: {style}` does not apply in the {location}; read as {default}")
            style = default
        return style, node["explode"].flag if "explode" in node else style in ("form", "deepObject")

    def _examples(self, node: Node) -> tuple[Any, ...]:
        found = [node["example"].value, node["x-example"].value]
        for key in ("examples", "x-examples"):
            if isinstance(node[key].value, list):
                found += node[key].value
            for _, entry in node[key].entries():
                example = self._documents.resolved(entry)
                if "value" in example or "dataValue" in example:
                    found.append(example.value.get("dataValue", example["value"].value))
                elif "externalValue" not in example and "summary" not in example:
                    found.append(example.value)
        return tuple(example for example in found if example is not None)

    def _swagger_bodies(self, body: Node, operation: Node) -> tuple[Content, ...]:
        content = Content(JSON, self._own_schema(body), self._examples(body))
        return tuple(replace(content, media_type=name) for name in self.media_types(operation, "consumes") or (JSON,))

    def _forms(self, fields: list[Node], operation: Node) -> tuple[Content, ...]:
        parameters = [self._parameter(node, Location.QUERY) for node in fields]
        properties = {
            field.name: {**field.schema, "description": field.description} if field.description else field.schema
            for field in parameters
        }
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if required := [field.name for field in parameters if field.required]:
            schema["required"] = required
        encoding = {
            field.name: {"style": field.style, "explode": field.explode}
            for field in parameters
            if field.schema.get("type") == "array"
        }
        has_file = any(member.get("items", member).get("format") == "binary" for member in properties.values())
        usable = (MULTIPART,) if has_file else (FORM, MULTIPART)
        names = [name for name in self.media_types(operation, "consumes") if essence(name) in usable]
        return tuple(Content(name, schema, (), encoding) for name in names or usable[:1])


def _with_examples(schema: Schema, examples: tuple[Any, ...]) -> Schema:
    if not examples:
        return schema
    own = [as_type(example, schema.get("type")) for example in examples]
    return {**schema, "examples": own + [example for example in schema.get("examples", ()) if example not in own]}
