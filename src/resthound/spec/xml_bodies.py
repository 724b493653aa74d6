"""XML bodies as the `xml` keyword describes them, written and read."""

import re
from typing import Any, Final
from xml.etree import ElementTree

from resthound.model.api import Schema
from resthound.model.http import ABSENT
from resthound.spec.scalars import text_of, typed
from resthound.spec.schemas import Schemas, is_array, is_object, item_schema, member_schema, types_of

_DEPTH_LIMIT: Final = 100
_ESCAPES: Final = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"}
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_NAME = re.compile(r"[^\w.-]|^(?=[\d.-]|$)")
_INSTANCE: Final = "http://www.w3.org/2001/XMLSchema-instance"


def write_xml(value: Any, schema: Schema, schemas: Schemas) -> bytes:
    root = _element(schemas.name_of(schema) or "root", value, schema, schemas, 0)
    return f'<?xml version="1.0" encoding="UTF-8"?>{root}'.encode()


def _text(value: Any) -> str:
    return _NOT_XML.sub("\ufffd", text_of(value)).translate(_ESCAPES)


def local_name(name: str, shape: Schema) -> str:
    return _NOT_IN_NAME.sub("_", str(shape.get("xml", {}).get("name") or name).rpartition(":")[2])


def _qualified(name: str, shape: Schema) -> tuple[str, str]:
    """The name to write, and the attribute that declares its namespace."""
    xml, local = shape.get("xml", {}), local_name(name, shape)
    if not xml.get("namespace"):
        return local, ""
    if not xml.get("prefix"):
        return local, "" if xml.get("attribute") else f' xmlns="{_text(xml["namespace"])}"'
    prefix = _NOT_IN_NAME.sub("_", str(xml["prefix"]))
    return f"{prefix}:{local}", f' xmlns:{prefix}="{_text(xml["namespace"])}"'


def _element(name: str, value: Any, schema: Schema, schemas: Schemas, depth: int) -> str:
    shape = schemas.shape(schema)
    tag, declaration = _qualified(name, shape)
    attributes, children = [declaration], []
    if value is None:
        attributes.append(f' xmlns:xsi="{_INSTANCE}" xsi:nil="true"')
    elif depth > _DEPTH_LIMIT or not isinstance(value, dict | list):
        children.append(_text(value))
    elif isinstance(value, list):
        items = item_schema(shape)
        item_name = tag if depth else schemas.name_of(items) or "item"
        children += [_element(item_name, item, items, schemas, depth + 1) for item in value]
    else:
        for key, member in value.items():
            inner = schemas.shape(member_schema(shape, key))
            xml = inner.get("xml", {})
            if xml.get("attribute"):
                attribute, declaration = _qualified(key, inner)
                attributes += [declaration, f' {attribute}="{_text(member)}"']
            elif isinstance(member, list) and not xml.get("wrapped"):
                children += [_element(key, item, item_schema(inner), schemas, depth + 1) for item in member]
            else:
                children.append(_element(key, member, inner, schemas, depth + 1))
    return f"<{tag}{''.join(dict.fromkeys(attributes))}>{''.join(children)}</{tag}>"


class _RefusingDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("a document type can define entities, and no API body needs one")


def parse_xml(data: bytes) -> ElementTree.Element | None:
    try:
        return ElementTree.fromstring(data.lstrip(), ElementTree.XMLParser(target=_RefusingDoctype()))
    except (ElementTree.ParseError, ValueError, LookupError):
        return None


def read_xml(data: bytes, schema: Schema, schemas: Schemas) -> Any:
    root = parse_xml(data)
    try:
        return ABSENT if root is None else _value(root, schemas.shape(schema), schemas)
    except (ValueError, RecursionError):
        return ABSENT


def _value(element: ElementTree.Element, shape: Schema, schemas: Schemas) -> Any:
    if element.get(f"{{{_INSTANCE}}}nil") == "true":
        return None
    text = element.text or ""
    if len(element) or not text.strip():
        if is_array(shape):
            return [_value(child, schemas.shape(item_schema(shape)), schemas) for child in element]
        if is_object(shape) or len(element):
            return _members(element, shape, schemas)
    if is_object(shape) and element.attrib:
        return _members(element, shape, schemas)
    return typed(text if types_of(shape) in ([], ["string"]) else text.strip(), shape)


def _members(element: ElementTree.Element, shape: Schema, schemas: Schemas) -> dict[str, Any]:
    attributes = {name.rpartition("}")[2]: text for name, text in element.attrib.items()}
    children: dict[str, list[ElementTree.Element]] = {}
    for child in element:
        children.setdefault(child.tag.rpartition("}")[2], []).append(child)
    members = {}
    for key, schema in shape.get("properties", {}).items():
        inner = schemas.shape(schema)
        xml = inner.get("xml", {})
        repeated = is_array(inner) and not xml.get("wrapped")
        each = schemas.shape(item_schema(inner)) if repeated else inner
        name = local_name(key, each)
        if xml.get("attribute") and name in attributes:
            members[key] = typed(attributes[name], inner)
        elif found := children.pop(name, None) or children.pop(key, None):
            values = [_value(child, each, schemas) for child in found]
            members[key] = values if repeated or len(values) > 1 else values[0]
    for name, found in children.items():
        values = [_value(child, schemas.shape(member_schema(shape, name)), schemas) for child in found]
        members[name] = values if len(values) > 1 else values[0]
    return members
