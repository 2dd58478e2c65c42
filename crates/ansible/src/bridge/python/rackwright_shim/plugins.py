"""Finding plugins, as Ansible finds them."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

import jinja2.defaults
from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins import loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.plugin_docs import get_docstring

from .link import Json, Link

OF_JINJA = {"filter": jinja2.defaults.DEFAULT_FILTERS, "test": jinja2.defaults.DEFAULT_TESTS}
known_folders: list[str] = []


def look_in(folders: list[str]) -> None:
    """`folders` are those of the playbooks and roles so far."""
    if len(folders) > len(known_folders):
        for folder in folders[len(known_folders) :]:
            loader.add_all_plugin_dirs(folder)
        AnsibleCollectionConfig.playbook_paths = folders
        known_folders[:] = folders


def find(request: Json, _: Link) -> Json:
    kind, name = request["kind"], request["name"]
    if kind == "collection":
        package = collection(name)
        return found(name, package.__path__[0]) if package else missing(f"{name}.any")
    if kind == "module":
        return find_module(name, request["collections"], request["wants_options"])
    plugins = getattr(loader, f"{kind}_loader")
    if kind in OF_JINJA:
        return find_function(plugins, name)
    context = plugins.find_plugin_with_context(name)
    if not context.resolved:
        return missing(name, *context.redirect_list)
    plugins.get(name, class_only=True)
    options = constants.config.get_configuration_definitions(kind, context.plugin_resolved_name)
    return found(context.resolved_fqcn or name, context.plugin_resolved_path, options=list(options) or None)


def find_function(plugins: Any, name: str) -> Json:
    if name == "ansible._protomatter.origin":
        raise AnsibleError("values come to Python without their origin")
    try:
        plugin, context = plugins.get_with_context(name)
    except KeyError:
        plugin, context = None, None
    if plugin:
        return found(plugin.ansible_name, plugin._original_path, options=parameters_of(plugin.j2_function))
    short_name = name.removeprefix("ansible.builtin.")
    if function := OF_JINJA[plugins.type].get(short_name):
        return found(f"ansible.builtin.{short_name}", "", options=parameters_of(function))
    return missing(name, *(context.redirect_list if context else []))


def parameters_of(function: Any) -> list[str] | None:
    """None if it takes any."""
    parameters = inspect.signature(function).parameters
    return None if any(each.kind == each.VAR_KEYWORD for each in parameters.values()) else list(parameters)


def find_module(name: str, collections: list[str], wants_options: bool) -> Json:
    module = loader.module_loader.find_plugin_with_context(name, collection_list=searched(collections))
    action = loader.action_loader.find_plugin_with_context(name, collection_list=searched(collections))
    if not module.resolved and not action.resolved:
        return missing(name, *module.redirect_list)
    is_action_own = action.resolved and not action.plugin_resolved_collection
    context = action if is_action_own or not module.resolved else module
    full_name = context.resolved_fqcn or name
    options = options_of(module.plugin_resolved_path) if wants_options and module.resolved else None
    groups = groups_of([full_name, *module.redirect_list])
    return found(full_name, context.plugin_resolved_path, options=options, groups=groups)


def searched(collections: list[str]) -> list[str] | None:
    return [*collections, "ansible.legacy"] if collections else None


def options_of(path: str) -> list[str] | None:
    """The documented ones, with their aliases."""
    documentation = get_docstring(path.removesuffix(".ps1") + ".py" * path.endswith(".ps1"), loader.fragment_loader)[0]
    if not documentation:
        return None
    options = documentation.get("options") or {}
    return [name for option, about in options.items() for name in (option, *about.get("aliases", []))]


def groups_of(names: list[str]) -> list[str]:
    """The groups for `module_defaults` that its collection puts a module in."""
    groups = []
    for full_name in names:
        owner, _, short_name = full_name.rpartition(".")
        metadata = getattr(collection(owner), "_collection_meta", {})
        for group, members in metadata.get("action_groups", {}).items():
            if short_name in members or full_name in members:
                groups += [group, f"{owner}.{group}"]
    return groups


def collection(name: str) -> Any:
    try:
        return importlib.import_module(f"ansible_collections.{name}") if name.count(".") == 1 else None
    except ImportError:
        return None


def found(name: str, path: str, options: list[str] | None = None, groups: list[str] | None = None) -> Json:
    return {"found": {"name": name, "path": path, "options": options, "groups": groups or []}}


def missing(*names: str) -> Json:
    """The last of `names` is where redirects have led."""
    parts = names[-1].split(".")
    owner = ".".join(parts[:2]) if len(parts) > 2 and parts[:2] != ["ansible", "legacy"] else None
    return {"missing": {"absent_collection": None if owner is None or collection(owner) else owner}}
