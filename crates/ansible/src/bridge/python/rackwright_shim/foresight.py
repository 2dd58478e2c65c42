"""What the source of a module or action says about it, for a dry run that must not try it out."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Any

import ansible

OF_ANSIBLE = Path(ansible.__file__).parent
CLAIMS_CHECK_MODE = re.compile(rb"""supports_check_mode["'\]]*\s*[=:](?!\s*\$?false)""", re.IGNORECASE)


def is_of_ansible(action: Any) -> bool:
    """Ansible's own actions reach a host only through us. Others do as they like on this machine."""
    return Path(action._original_path).is_relative_to(OF_ANSIBLE)


def has_check_mode(action: Any, module_path: str | None) -> bool:
    """Ansible takes it for granted of an action, and of a module that is not built on its library."""
    if not action._supports_check_mode:
        return False
    if is_of_ansible(action) and Path(action._original_path).stem != "normal":
        return True
    if module_path and CLAIMS_CHECK_MODE.search(Path(module_path).read_bytes()):
        return True
    return not is_of_ansible(action) and b"check_mode" in Path(action._original_path).read_bytes()


def secret_options(module_path: str | None) -> set[str]:
    """The options that the module's own file marks with `no_log`, and their aliases."""
    try:
        tree = ast.parse(Path(module_path).read_bytes() if module_path else b"")
    except (SyntaxError, ValueError):
        return set()
    names = set()
    for node in ast.walk(tree):
        for name, specification in entries_of(node).items():
            about = entries_of(specification)
            if getattr(about.get("no_log"), "value", False):
                aliases = getattr(about.get("aliases"), "elts", [])
                names |= {name, *(getattr(alias, "value", "") for alias in aliases)}
    return names


def entries_of(node: ast.AST) -> dict[str, ast.expr]:
    """Of `{...}` or `dict(...)`."""
    if isinstance(node, ast.Call):
        return {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {str(key.value): value for key, value in pairs if isinstance(key, ast.Constant)}
    return {}
