"""One task on one host: Ansible's action plugin runs here, and reaches the host through rackwright."""

from __future__ import annotations

import sys
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.plugins import loader
from ansible.template import Templar, is_trusted_as_template
from ansible.utils.display import Display

from . import foresight, job, results
from .connection import Connection
from .link import Json, Link
from .plugins import searched
from .values import decode
from .variables import Variables, file_loader, variables_of


class PlacedTask(Task):
    search_path: list[str]

    def get_search_path(self) -> list[str]:
        return list(self.search_path)

    def copy(self, *arguments: object, **options: object) -> Any:
        copied = super().copy(*arguments, **options)
        copied.search_path = self.search_path
        return copied


def act(request: Json, link: Link) -> Json:
    Display().verbosity = request["verbosity"]
    files = file_loader(request, link)
    variables = variables_of("task", request, link, files)
    variables.source.rule_out_settings()
    of_target = variables
    if delegate := request["delegate"]:
        of_target = variables_of("delegate", request, link, files)
        variables["ansible_delegated_vars"] = {delegate: of_target}
    if request["is_implicit_localhost"]:
        use_this_python(of_target)
    connection = Connection(link, request["host"], of_target.source)
    task = task_of(request, files)
    action, module_path = action_of(task, connection, files, variables)

    is_dry_run = request["manner"] in ("rehearsal", "inquiry")
    will_run = not is_dry_run or (request["manner"] == "rehearsal" and foresight.has_check_mode(action, module_path))
    arguments = dict(task.args)
    result = run(action, variables, files) if will_run else {"skipped": True}
    if task.async_val and request["job"]["poll"] and result.get("ansible_job_id"):
        job_id = result["ansible_job_id"]

        def status(mode: str) -> Json:
            asking = task_of(request | {"name": "ansible.legacy.async_status", "job": None, "manner": "real"}, files)
            asking.args = {"jid": job_id, "mode": mode}
            return run(action_of(asking, connection, files, variables)[0], variables, files)

        result = job.await_end(status, **request["job"])
    hides = foresight.secret_options(module_path) if is_dry_run else set()
    return results.outcome(result, arguments) | {
        "is_confined": foresight.is_of_ansible(action),
        "secret_options": sorted(hides),
    }


def use_this_python(variables: Variables) -> None:
    """As Ansible does for the implicit localhost, unless an author has chosen one."""
    if not is_trusted_as_template(variables.get("ansible_python_interpreter")):
        variables["ansible_python_interpreter"] = sys.executable


def task_of(request: Json, files: Any) -> Any:
    play = Play()
    task = PlacedTask(block=Block(play=play))
    if role_path := request["role_path"]:
        task._role = Role(play=play)
        task._role._role_path = role_path
        task._role._role_name = role_path.rpartition("/")[2]
    task.search_path = request["search_path"]
    task._loader = files
    task.action = request["name"]
    task.name = request["title"]
    task.args = decode(request["arguments"])
    task.collections = searched(request["collections"])
    task.environment = [dict(request["environment"])]
    task.module_defaults = []
    task.check_mode = request["manner"] != "real"
    task.async_val = request["job"]["seconds"] if request["job"] else 0
    task.diff = request["diff"]
    task.no_log = request["no_log"]
    task.delegate_to = request["delegate"]
    task.become = request["host"]["become_user"] is not None
    task.become_user = request["host"]["become_user"]
    # Its keywords are worked out, so it asks no parent for them.
    task._squashed = True
    task._finalized = True
    return task


def action_of(task: Any, connection: Connection, files: Any, variables: Variables) -> tuple[Any, str | None]:
    """The action plugin that serves the task, and the file of its module if it has one."""
    for extension in connection.module_implementation_preferences:
        module = loader.module_loader.find_plugin_with_context(task.action, extension, collection_list=task.collections)
        if module.resolved:
            break
    if module.resolved and module.action_plugin:
        name = module.action_plugin
    elif loader.action_loader.has_plugin(task.action, collection_list=task.collections):
        name = task.action
    else:
        name = "ansible.legacy.normal"
    action = loader.action_loader.get(
        name,
        task=task,
        connection=connection,
        play_context=connection._play_context,
        loader=files,
        templar=Templar(loader=files, variables=variables),
        shared_loader_obj=loader,
        collection_list=task.collections,
    )
    if action is None:
        raise AnsibleError(f"the action plugin {name} was not found")
    return action, module.plugin_resolved_path if module.resolved else None


def run(action: Any, variables: Variables, files: Any) -> Json:
    try:
        try:
            result = action.run(task_vars=variables)
        finally:
            files.cleanup_all_tmp_files()
            action.cleanup()
        if not isinstance(result, dict):
            raise AnsibleError(f"the action plugin gave a {type(result).__name__}, not a dict")
        return result
    except Exception as error:  # noqa: BLE001 (a plugin may raise anything)
        return results.of_error(error)
