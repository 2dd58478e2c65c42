"""Ansible's view of rackwright's connection to a host."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader
from ansible.plugins.become import BecomeBase
from ansible.plugins.connection import ConnectionBase

from . import payload
from .link import Json, Link
from .variables import ABSENT, Source


class Become(BecomeBase):
    """Tells actions who the command runs as. rackwright does the rest, and keeps the password."""

    def __init__(self, method: str, user: str) -> None:
        super().__init__()
        self.name = self._load_name = method
        self.options = {"become_user": user, "become_exe": method, "become_flags": "", "become_pass": None}

    def get_option(self, option: str, *_: object, **__: object) -> Any:
        return self.options[option]

    def build_become_command(self, cmd: str, _: object) -> str:
        return cmd


class Connection(ConnectionBase):
    has_pipelining = True
    module_implementation_preferences: tuple[str, ...] = ("",)

    def __init__(self, link: Link, host: Json, variables: Source) -> None:
        self.link = link
        login = host["login"] or {"host": "127.0.0.1", "port": None, "user": None, "key_file": None}
        self._load_name = "ssh" if host["login"] else "local"
        context = PlayContext()
        context.connection = self._load_name
        context.remote_addr = login["host"]
        context.port = login["port"]
        context.remote_user = login["user"]
        context.private_key_file = login["key_file"]
        context.become = host["become_user"] is not None
        context.become_user = host["become_user"]
        context.become_method = host["become_method"]
        context.executable = setting(variables, "ansible_shell_executable") or context.executable
        super().__init__(context, shell=shell_of(host["is_windows"], variables))
        self.options = {
            "host": login["host"],
            "port": login["port"],
            "remote_user": login["user"] or payload.own_user(),
            "private_key_file": login["key_file"],
            "pipelining": True,
        }
        if context.become:
            self.set_become_plugin(Become(host["become_method"], host["become_user"]))
        if host["is_windows"]:
            self.module_implementation_preferences = (".ps1", ".exe", "")
            self.always_pipeline_modules = True
            self.has_native_async = True
            self.allow_executable = False

    @property
    def transport(self) -> str:
        return self._load_name

    def get_option(self, option: str, *_: object, **__: object) -> Any:
        return self.options[option]

    def set_option(self, option: str, value: Any) -> None:
        self.options[option] = value

    def ask(self, question: Json | str, attached: bytes = b"") -> tuple[Json, bytes]:
        answer, output = self.link.ask("host", question, attached)
        if "unreachable" in answer:
            raise AnsibleConnectionFailure(answer["unreachable"])
        if "failed" in answer:
            raise AnsibleError(answer["failed"])
        return answer, output

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> payload.Output:
        if in_data and (output := payload.run_warm(self.ask, cmd, in_data, sudoable)):
            return output
        return payload.output_of(*self.ask({"run": {"line": cmd, "is_elevated": sudoable}}, in_data or b""))

    def put_file(self, in_path: str | bytes, out_path: str) -> None:
        with open(in_path, "rb") as file:
            self.ask({"put": out_path}, file.read())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        Path(out_path).write_bytes(self.ask({"fetch": in_path})[1])

    def reset(self) -> None:
        self.ask("reset")

    def _connect(self) -> Connection:
        return self

    def close(self) -> None:
        """The connection is rackwright's, and stays open for the next task."""


def setting(variables: Source, name: str) -> Any:
    value = variables.get(name, is_rendered=True)
    return None if value is ABSENT else value


def shell_of(is_windows: bool, variables: Source) -> Any:
    shell = loader.get_shell_plugin(shell_type=setting(variables, "ansible_shell_type") if is_windows else "sh")
    names = constants.config.get_plugin_vars("shell", shell._load_name)
    shell.set_options(var_options={name: value for name in names if (value := setting(variables, name)) is not None})
    return shell
