"""A copy of the worker that answers requests, one after the other."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.plugins import loader
from ansible.utils.display import Display

from . import action, inventory, plugins, templating, variables
from .guard import HeldBack
from .link import Json, Link
from .results import explain

HANDLERS: dict[str, Callable[[Json, Link], Any]] = {
    "find": plugins.find,
    "call": templating.call,
    "act": action.act,
    "inventory": inventory.read,
}


def warm_up() -> None:
    """Loads what most lanes need, so that they share it."""
    loader.init_plugin_loader()
    variables.let_templates_read_them()
    loader.shell_loader.get("sh")
    loader.action_loader.get("ansible.legacy.normal", class_only=True)


def serve(link: Link) -> None:
    def show(msg: str, *_: object, stderr: bool = False, log_only: bool = False, **__: object) -> None:
        text = msg.strip().removeprefix("[WARNING]: ")
        # rackwright says that itself, with the place and the remedy.
        if not log_only and not text.startswith("Error loading plugin"):
            link.send({"warning" if stderr else "remark": text})

    Display().display = show
    environment = dict(os.environ)
    folder = os.getcwd()
    link.send({"ready": os.getpid()})
    while True:
        request, _ = link.receive()
        link.send(answer(request, link))
        # Ansible gives each task a process of its own, so plugins do not put these back.
        if os.environ != environment:
            os.environ.clear()
            os.environ.update(environment)
        os.chdir(folder)


def answer(request: Json, link: Link) -> Json:
    try:
        plugins.look_in(request["folders"])
        result = HANDLERS[request["do"]](request, link)
        # Ansible gives each task a new process, and someone else's action may count on that.
        is_spent = request["do"] == "act" and not result["is_confined"]
        return {"last" if is_spent else "done": result}
    except HeldBack as held:
        return {"held": str(held)}
    except AnsibleUndefinedVariable as error:
        return {"undefined": error.message}
    except Exception as error:  # noqa: BLE001 (a plugin may raise anything)
        return {"failed": explain(error)}
