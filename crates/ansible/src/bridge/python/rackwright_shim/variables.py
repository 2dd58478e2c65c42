"""rackwright's variables and vault, as Ansible's plugins expect them. A variable crosses only when it is read."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from ansible._internal._templating import _jinja_bits
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible.vars.hostvars import HostVars

from .link import Json, Link
from .values import decode

ABSENT = object()
# Some plugins insist on a `dict`. All of its methods are overridden.
DICT: Any = dict
often_undefined: set[str] = set()


class Source:
    """The variables of the task, of its delegate or of a host."""

    def __init__(self, link: Link, scope: Json | str) -> None:
        self.link = link
        self.scope = scope
        self.known: dict[tuple[str, bool], Any] = {}

    def get(self, name: object, is_rendered: bool = False) -> Any:
        if not isinstance(name, str):
            return ABSENT
        if (name, is_rendered) not in self.known:
            question = {"value": {"scope": self.scope, "name": name, "is_rendered": is_rendered}}
            answer, _ = self.link.ask("variables", question)
            self.known[name, is_rendered] = decode(answer["value"]) if answer else ABSENT
            if not answer and name.startswith(("ansible_", "_ansible_")):
                often_undefined.add(name)
        return self.known[name, is_rendered]

    def rule_out_settings(self) -> None:
        """Ansible looks for many settings with each module. One question spares one for each that is not set."""
        question = {"undefined": {"scope": self.scope, "among": sorted(often_undefined)}}
        for name in self.link.ask("variables", question)[0]:
            self.known[name, False] = self.known[name, True] = ABSENT

    def names(self) -> list[str] | None:
        names: list[str] | None = self.link.ask("variables", {"names": self.scope})[0]
        return names


class Variables(MutableMapping[str, Any], DICT):
    """As in Ansible, values still hold their templates."""

    def __init__(self, source: Source, own: dict[str, Any]) -> None:
        self.source = source
        self.own = own

    def __getitem__(self, name: str) -> Any:
        value = self.own[name] if name in self.own else self.source.get(name)
        if value is ABSENT:
            raise KeyError(name)
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        self.own[name] = value

    def __delitem__(self, name: str) -> None:
        self.own[name] = ABSENT

    def __iter__(self) -> Iterator[str]:
        names = dict.fromkeys([*(self.source.names() or []), *self.own])
        return (name for name in names if self.own.get(name) is not ABSENT)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def copy(self) -> Variables:
        return Variables(self.source, dict(self.own))

    def __copy__(self) -> Variables:
        return self.copy()

    def __deepcopy__(self, _: object) -> Variables:
        return self.copy()

    def __or__(self, other: Any) -> Any:
        return Variables(self.source, {**self.own, **other})

    def __ror__(self, other: Any) -> Any:
        return self | {name: value for name, value in other.items() if name not in self}


class Rendered(Mapping[str, Any]):
    """The same variables as a template reads them: rendered by rackwright."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables

    def __contains__(self, name: object) -> bool:
        return name in self.variables

    def __getitem__(self, name: str) -> Any:
        value = self.variables[name]
        if name not in self.variables.own:
            value = self.variables.source.get(name, is_rendered=True)
        (layer,) = layers_of_ansible({name: value})
        return layer[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)


layers_of_ansible = _jinja_bits._flatten_and_lazify_vars


def let_templates_read_them() -> None:
    """Ansible's templates take only its own kinds of mapping."""

    def layers(mapping: Mapping[str, Any]) -> Any:
        return [Rendered(mapping)] if isinstance(mapping, Variables) else layers_of_ansible(mapping)

    _jinja_bits._flatten_and_lazify_vars = layers


class Hosts:
    """Stands for Ansible's inventory and variable manager, as far as `hostvars` uses them."""

    def __init__(self, link: Link) -> None:
        self.link = link

    @property
    def hosts(self) -> list[str]:
        return list(self.link.ask("variables", "hosts")[0])

    def get_host(self, name: object) -> Source | None:
        source = Source(self.link, {"host": str(name)})
        return None if source.get("inventory_hostname") is ABSENT else source

    def get_vars(self, host: Source, **_: object) -> Variables:
        return Variables(host, {"hostvars": ABSENT})


class Vault(VaultLib):
    """rackwright decrypts, so no password crosses."""

    def __init__(self, link: Link) -> None:
        super().__init__([("default", VaultSecret(b""))])
        self.link = link

    def decrypt(self, vaulttext: str | bytes, *_: object, **__: object) -> bytes:
        encrypted = vaulttext.encode() if isinstance(vaulttext, str) else vaulttext
        refusal, plain = self.link.ask("variables", "decrypt", encrypted)
        if refusal:
            raise AnsibleError(refusal)
        return plain


def file_loader(request: Json, link: Link) -> Any:
    files = DataLoader()
    files._vault = Vault(link)
    if request["search_path"]:
        files.set_basedir(request["search_path"][-1])
    return files


def variables_of(scope: str, request: Json, link: Link, files: Any) -> Variables:
    hosts = Hosts(link)
    own = {
        "hostvars": HostVars(hosts, hosts, files),
        "ansible_search_path": request["search_path"],
        "ansible_playbook_python": sys.executable,
    }
    return Variables(Source(link, scope), own)
