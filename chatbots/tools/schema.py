"""Strict JSON schemas, from Python types."""

from collections.abc import Collection
from typing import Any

import msgspec

from tutorium.responses.wire import Json

# Strict mode refuses these. Decoding the arguments still enforces the bounds.
_UNSUPPORTED = {"default", "title", "minLength", "maxLength", "discriminator"}


def strict_schema(arguments: type, *, keep: Collection[str] = ()) -> Json:
    """The schema of a dataclass or msgspec Struct, with every field required and no others."""
    schema = msgspec.json.schema(arguments)
    definitions, dropped = schema.pop("$defs", {}), _UNSUPPORTED.difference(keep)

    def convert(node: Json, inside: tuple[str, ...]) -> Json:
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if name in inside:
                raise TypeError(f"tool arguments cannot be recursive, but {name} is")
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            return convert(definitions[name] | siblings, (*inside, name))
        result: dict[str, Any] = {k: v for k, v in node.items() if k not in dropped}
        if "enum" in node and all(isinstance(value, str) for value in node["enum"]):
            result["type"] = "string"
        if "anyOf" in node:
            result["anyOf"] = [convert(each, inside) for each in node["anyOf"]]
        elif "type" not in result and "enum" not in node:
            raise TypeError(f"every field of {arguments.__name__} needs a definite type")
        if node.get("type") == "array":
            result["items"] = convert(node.get("items") or {}, inside)
        if node.get("type") == "object":
            if "properties" not in node:
                raise TypeError(f"{arguments.__name__} holds a dict; give its fields a class")
            fields = {name: convert(each, inside) for name, each in node["properties"].items()}
            result |= {"properties": fields, "required": list(fields)}
            result["additionalProperties"] = False
        return result

    root = convert(schema, ())
    if root.get("type") != "object":
        raise TypeError("tool arguments must be a dataclass or a msgspec Struct")
    root.pop("description", None)  # the class's docstring
    return root
