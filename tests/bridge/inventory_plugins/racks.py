from typing import Any

from ansible.plugins.inventory import BaseInventoryPlugin


class InventoryModule(BaseInventoryPlugin):
    NAME = "racks"

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        inventory.add_group("rack")
        for name in loader.load_from_file(path)["names"]:
            inventory.add_host(name, "rack")
            inventory.set_variable(name, "label", "{{ 6 * 7 }}")
