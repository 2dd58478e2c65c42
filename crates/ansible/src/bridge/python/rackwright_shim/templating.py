"""Filters, tests and lookups. Ansible's own Jinja calls them, so they get the context that they ask for."""

from __future__ import annotations

import contextlib
import re
import uuid
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins import loader
from ansible.template import Templar, trust_as_template

from .guard import only_reading
from .link import Json, Link
from .values import decode, encode
from .variables import file_loader, variables_of

EXPRESSIONS = {
    "filter": "_input | {}(*_positional, **_named)",
    "test": "_input is {}(*_positional, **_named)",
    "lookup": "query('{}', *_positional, **_named) | map('default', _undefined)",
}
# Stands for an undefined item of a lookup's result, which matters only if the rest of the template reads it.
UNDEFINED = uuid.uuid4().hex


def call(request: Json, link: Link) -> Any:
    kind, name = request["kind"], request["name"]
    # The name may have come from data, as in `map(name)`.
    if not re.fullmatch(r"[\w.-]+" if kind == "lookup" else r"[\w.]+", name):
        raise AnsibleError(f"{name!r} is not a plugin's name")
    files = file_loader(request, link)
    templar = Templar(loader=files, variables=variables_of("task", request, link, files))
    given = {f"_{part}": decode(request[part]) for part in ("input", "positional", "named")}
    given["_undefined"] = UNDEFINED
    expression = trust_as_template(EXPRESSIONS[kind].format(name))
    # A library may look around the system while it is imported, so that comes before the guard.
    getattr(loader, f"{kind}_loader").has_plugin(name)
    try:
        with only_reading() if request["is_dry_run"] else contextlib.nullcontext():
            result = encode(templar.evaluate_expression(expression, local_variables=given))
    finally:
        files.cleanup_all_tmp_files()
    if kind == "lookup":
        return [["undefined", f"{name} gave an undefined item"] if item == UNDEFINED else item for item in result]
    return result
