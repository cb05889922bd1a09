"""Ids: a prefix, `_`, an 18-character partition key, and 32 random characters.

Responses that continue one another, and their items, share a key, so a store may shard on it.
"""

import hashlib
import re
import secrets

from tutorium.responses.server.errors import BadRequest

RESPONSE_PREFIX = "caresp"

_ITEM_PREFIXES = {
    "message": "msg",
    "function_call": "fc",
    "function_call_output": "fco",
    "reasoning": "rs",
    "file_search_call": "fs",
    "web_search_call": "ws",
    "code_interpreter_call": "ci",
    "image_generation_call": "ig",
    "mcp_call": "mcp",
    "mcp_list_tools": "mcpl",
    "custom_tool_call": "ctc",
    "compaction": "cmp",
    "azure_ai_search_call": "ais",
    "azure_ai_search_call_output": "aiso",
}
_ID = re.compile(r"([a-z]+)_([A-Za-z0-9]{18})[A-Za-z0-9]{32}")


def partition_key(name: str) -> str:
    """The key that an id carries. Any other name is hashed to one."""
    if found := _ID.fullmatch(name):
        return found[2]
    return hashlib.sha256(name.encode()).hexdigest()[:16] + "00"


def new_id(prefix: str, relative: str | None) -> str:
    """An id in the partition of `relative`, or else in a new one."""
    key = partition_key(relative) if relative else secrets.token_hex(8) + "00"
    return f"{prefix}_{key}{secrets.token_hex(16)}"


def new_item_id(item_type: str, response_id: str) -> str:
    return new_id(_ITEM_PREFIXES.get(item_type, "item"), response_id)


def is_response_id(value: str) -> bool:
    found = _ID.fullmatch(value)
    return found is not None and found[1] == RESPONSE_PREFIX


def checked_response_id(value: str, param: str) -> str:
    if not is_response_id(value):
        message = f"{param} is not the id of a response of this server."
        raise BadRequest(message, code="invalid_parameters", param=param)
    return value
