"""A Swagger 2.0 document as OpenAPI 3.0, for tools that read nothing older. Pure.

It is rewritten, not repaired: a tool meets the schemas as their authors wrote them. What is malformed is left out.
"""

import json
from collections.abc import Mapping
from typing import Any, Final
from urllib.parse import unquote

from resthound.model.http import essence
from resthound.model.slots import escape
from resthound.spec.media import FORM, JSON, MULTIPART

_METHODS: Final = ("get", "put", "post", "delete", "options", "head", "patch")
_OLD: Final = ("swagger", "host", "basePath", "schemes", "consumes", "produces", "parameters", "responses")
_BESIDE_THE_SCHEMA: Final = ("name", "in", "description", "required", "allowEmptyValue")
# OpenAPI 3 has no style for `tsv`, which becomes the default one.
_STYLES: Final = {"ssv": "spaceDelimited", "pipes": "pipeDelimited"}
_FLOWS: Final = {"application": "clientCredentials", "accessCode": "authorizationCode"}
_DATA: Final = ("example", "default", "enum")  # a schema's keys whose values are no schemas


def as_openapi_3(spec: bytes) -> bytes:
    """Any other JSON document is returned as it is, and so is the empty one that stands in before a run."""
    document = json.loads(spec) if spec else {}
    return json.dumps(_document(document)).encode() if "swagger" in document else spec


def _document(document: Mapping[str, Any]) -> dict[str, Any]:
    schemes = _mapping(document.get("securityDefinitions"))
    origin = f"{next(iter(_list(document.get('schemes'))), 'http')}://{document['host']}" if "host" in document else ""
    return {
        "openapi": "3.0.3",
        **_without(document, *_OLD, "definitions", "securityDefinitions"),
        "servers": [{"url": origin + str(document.get("basePath") or "").rstrip("/") or "/"}],
        "paths": {path: _path_item(document, item) for path, item in _mapping(document.get("paths")).items()},
        "components": {
            "schemas": {name: _schema(each) for name, each in _mapping(document.get("definitions")).items()},
            "securitySchemes": {name: _security(_mapping(each)) for name, each in schemes.items()},
        },
    }


def _path_item(document: Mapping[str, Any], item: Any) -> dict[str, Any]:
    item = _followed(document, item)
    return {
        key: _operation(document, _mapping(value), _list(item.get("parameters"))) if key in _METHODS else value
        for key, value in _without(item, "parameters").items()
    }


def _operation(document: Mapping[str, Any], operation: Mapping[str, Any], shared: list[Any]) -> dict[str, Any]:
    """Shared parameters and responses are copied in, since their new form depends on the operation's media types."""
    listed = (_followed(document, each) for each in (*shared, *_list(operation.get("parameters"))))
    inputs = {(str(each.get("in")), str(each.get("name"))): each for each in listed if each}.values()
    consumes, produces = (
        [name for name in _list(operation.get(key, document.get(key))) if isinstance(name, str)]
        for key in ("consumes", "produces")
    )
    new = _without(operation, *_OLD)
    if parameters := [_parameter(each) for each in inputs if each.get("in") not in ("body", "formData")]:
        new["parameters"] = parameters
    if bodies := [each for each in inputs if each.get("in") == "body"]:
        content = {name: {"schema": _schema(bodies[-1].get("schema", {}))} for name in consumes or [JSON]}
        new["requestBody"] = _only(bodies[-1], "description", "required") | {"content": content}
    elif fields := [each for each in inputs if each.get("in") == "formData"]:
        new["requestBody"] = _form(fields, consumes)
    new["responses"] = {
        status: _response(_followed(document, each), produces or [JSON])
        for status, each in _mapping(operation.get("responses")).items()
    }
    return new


def _parameter(old: Mapping[str, Any]) -> dict[str, Any]:
    new = _only(old, *_BESIDE_THE_SCHEMA) | {"schema": _own_schema(old)}
    return new | _style(old) if old.get("in") == "query" and old.get("type") == "array" else new


def _own_schema(old: Mapping[str, Any]) -> Any:
    schema = _schema(old.get("schema") or _without(old, *_BESIDE_THE_SCHEMA, "x-example"))
    return schema | {"example": old["x-example"]} if "x-example" in old and isinstance(schema, dict) else schema


def _style(old: Mapping[str, Any]) -> dict[str, Any]:
    collection = str(old.get("collectionFormat"))
    return {"style": _STYLES.get(collection, "form"), "explode": collection == "multi"}


def _form(fields: list[Mapping[str, Any]], consumes: list[str]) -> dict[str, Any]:
    named = {str(each.get("name")): each for each in fields}
    properties = {name: _mapping(_own_schema(each)) | _only(each, "description") for name, each in named.items()}
    required = [name for name, each in named.items() if each.get("required")]
    content: dict[str, Any] = {"schema": {"type": "object", "properties": properties}}
    if required:
        content["schema"]["required"] = required
    if encoding := {name: _style(each) for name, each in named.items() if each.get("type") == "array"}:
        content["encoding"] = encoding
    has_file = any(_mapping(each.get("items", each)).get("format") == "binary" for each in properties.values())
    usable = [MULTIPART] if has_file else [FORM, MULTIPART]
    names = [name for name in consumes if essence(name) in usable] or usable[:1]
    return {"required": bool(required), "content": dict.fromkeys(names, content)}


def _response(old: Mapping[str, Any], produces: list[str]) -> dict[str, Any]:
    new = {"description": ""} | _without(old, "schema", "examples", "headers")
    if headers := _mapping(old.get("headers")):
        new["headers"] = {name: _parameter(_mapping(each)) for name, each in headers.items()}
    if "schema" in old:
        examples = {name: {"example": each} for name, each in _mapping(old.get("examples")).items()}
        new["content"] = {name: {"schema": _schema(old["schema"])} | examples.get(name, {}) for name in produces}
    return new


def _schema(old: Any) -> Any:
    if isinstance(old, list):
        return [_schema(each) for each in old]
    if not isinstance(old, dict):
        return old
    new: dict[str, Any] = {}
    for key, value in _without(old, "collectionFormat").items():
        if key == "$ref" and isinstance(value, str):
            new[key] = value.replace("#/definitions/", "#/components/schemas/", 1)
        elif key == "properties":
            new[key] = {name: _schema(each) for name, each in _mapping(value).items()}
        elif key == "discriminator" and isinstance(value, str):
            new[key] = {"propertyName": value}
        else:
            new["nullable" if key == "x-nullable" else key] = value if key in _DATA else _schema(value)
    return new | {"type": "string", "format": "binary"} if new.get("type") == "file" else new


def _security(old: Mapping[str, Any]) -> Mapping[str, Any]:
    if old.get("type") == "basic":
        return _only(old, "description") | {"type": "http", "scheme": "basic"}
    if old.get("type") == "oauth2":
        name = str(old.get("flow"))
        flow: dict[str, Any] = _only(old, "authorizationUrl", "tokenUrl") | {"scopes": _mapping(old.get("scopes"))}
        return _only(old, "type", "description") | {"flows": {_FLOWS.get(name, name): flow}}
    return old


def _followed(document: Mapping[str, Any], value: Any) -> Mapping[str, Any]:
    """What a reference into the document leads to; nothing if it leads nowhere, or in a circle."""
    seen = set()
    while isinstance(reference := _mapping(value).get("$ref"), str):
        if reference in seen:
            return {}
        seen.add(reference)
        value = document
        for token in unquote(reference).split("/")[1:]:
            children = enumerate(value) if isinstance(value, list) else _mapping(value).items()
            value = next((child for key, child in children if escape(str(key)) == token), None)
    return _mapping(value)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _only(mapping: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: mapping[key] for key in keys if key in mapping}


def _without(mapping: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
