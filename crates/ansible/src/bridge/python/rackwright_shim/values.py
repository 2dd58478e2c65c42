"""Values as JSON. Each array starts with its kind and there are no objects, so data cannot pose as a mark."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable, Mapping
from typing import Any

from ansible.parsing.vault import EncryptedString
from ansible.template import trust_as_template

LARGEST_PLAIN_INT = 2**63 - 1


def decode(encoded: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    kind, *parts = encoded
    match kind:
        case "list":
            return [decode(part) for part in parts]
        case "map":
            return {decode(key): decode(item) for key, item in zip(parts[::2], parts[1::2], strict=True)}
        case "authored":
            return trust_as_template(parts[0])
        case "int":
            return int(parts[0])
        case "float":
            return float(parts[0])
        # Ansible makes its own gaps of these templates, when something reads them.
        case "omit":
            return trust_as_template("{{ omit }}")
        case "undefined":
            return trust_as_template("{{ undef(" + literal(parts[0]) + ") }}")
        case "error":
            return trust_as_template("{{ undef() | mandatory(" + literal(parts[0]) + ") }}")
    raise ValueError(f"a value of the unknown kind {kind!r}")


def literal(message: str) -> str:
    """A Jinja string that nothing in the message can end."""
    return '"' + message.replace("\\", "/").replace('"', "'") + '"'


def encode(value: object) -> Any:
    """No mark of trust goes back, so rackwright templates nothing that a plugin gives."""
    match value:
        case None | bool() | str():
            return value
        case int():
            return int(value) if abs(value) <= LARGEST_PLAIN_INT else ["int", str(value)]
        case float():
            return float(value) if math.isfinite(value) else ["float", str(value)]
        case bytes():
            return value.decode(errors="replace")
        case datetime.date() | datetime.time():
            return value.isoformat()
        case Mapping():
            return ["map", *(encode(part) for entry in value.items() for part in entry)]
        case Iterable() if not isinstance(value, EncryptedString):
            return ["list", *map(encode, value)]
    return str(value)
