"""Inventory plugins. One sees the hosts of the sources before it, and only what it adds goes back."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.plugins import loader

from .link import Json, Link
from .values import decode, encode
from .variables import file_loader


def read(request: Json, link: Link) -> Any:
    before = decode(request["inventory"])
    inventory = inventory_of(before)
    plugin = loader.inventory_loader.get(request["name"])
    if not plugin.verify_file(request["path"]):
        raise AnsibleError("it does not take this file. Most plugins want a certain ending of the file's name")
    plugin.parse(inventory, file_loader(request, link), request["path"], cache=True)
    if getattr(plugin, "_cache", None):
        plugin.update_cache_if_changed()
    hosts = {name: added(host.vars, before["hosts"].get(name, {})) for name, host in inventory.hosts.items()}
    groups = {
        name: {
            "vars": added(group.vars, before["groups"].get(name, {}).get("vars", {})),
            "hosts": [host.name for host in group.hosts],
            "children": [child.name for child in group.child_groups],
        }
        for name, group in inventory.groups.items()
    }
    return encode({"hosts": hosts, "groups": groups})


def inventory_of(known: Json) -> Any:
    inventory = InventoryData()
    for name, variables in known["hosts"].items():
        inventory.add_host(name)
        inventory.hosts[name].vars = dict(variables)
    for name in known["groups"]:
        inventory.add_group(name)
    for name, group in known["groups"].items():
        inventory.groups[name].vars = dict(group["vars"])
        for member in group["hosts"]:
            inventory.add_host(member, name)
        for member in group["children"]:
            inventory.add_child(name, member)
    return inventory


def added(variables: Json, before: Json) -> Json:
    return {name: value for name, value in variables.items() if name not in before or before[name] != value}
