"""Runs ansible-playbook quickly: in a fork of this process, which has imported it once.

With `inline`, each task also runs without a worker process of its own, which saves most of the rest. The strategies,
the iterator, the variables and the task executor are ansible-core's either way.
"""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

SECONDS = 300
USED_PLUGINS = {
    "action": ["assert", "debug", "fail", "group_by", "include_vars", "set_fact"],
    "cache": ["memory"],
    "callback": ["default"],
    "filter": ["default", "join"],
    "inventory": ["host_list", "script", "auto", "yaml"],
    "lookup": ["items"],
    "strategy": ["free", "host_pinned", "linear"],
    "test": ["defined"],
    "vars": ["host_group_vars"],
}


@cache
def ansible_playbook() -> Callable[[list[str]], None]:
    start: Callable[[list[str]], None] = import_module("ansible.cli.playbook").PlaybookCLI.cli_executor
    loaders = import_module("ansible.plugins.loader")
    loaders.init_plugin_loader()
    # It must not be called twice.
    vars(import_module("ansible.cli"))["init_plugin_loader"] = lambda _: None
    for kind in "become", "connection", "shell":
        list(getattr(loaders, f"{kind}_loader").all(class_only=True))
    for kind, names in USED_PLUGINS.items():
        options = {} if kind in ("filter", "test", "vars") else {"class_only": True}
        for name in names:
            getattr(loaders, f"{kind}_loader").get(name, **options)
    for name in USED_PLUGINS["action"]:
        loaders.module_loader.find_plugin_with_context(name)
    gc.freeze()
    return start


class InlineWorker:
    """Stands in for a worker process. Its task runs when the strategy next waits, on a copy of what it was given."""

    waiting: ClassVar[list["InlineWorker"]] = []

    def __init__(self, **given: Any) -> None:
        self.given = given | {
            "task": given["task"].copy(exclude_tasks=True),
            "task_vars": given["task_vars"].copy(),
            "play_context": given["play_context"].copy(),
        }

    def start(self) -> None:
        InlineWorker.waiting.append(self)

    def is_alive(self) -> bool:
        return False

    def close(self) -> None:
        pass

    exitcode = 0

    def work(self) -> None:
        names = "host", "task", "task_vars", "play_context", "loader", "shared_loader_obj", "final_q", "variable_manager"
        host, task = self.given["host"], self.given["task"]
        executor = import_module("ansible.executor.task_executor").TaskExecutor(*map(self.given.get, names))
        with import_module("ansible._internal._task").TaskContext(task):
            returned = executor.run()
        result = import_module("ansible.executor.task_result")._RawTaskResult(host, task, returned, task.dump_attrs())
        self.given["final_q"].send_task_result(result)


def run_tasks_inline() -> None:
    sleep = time.sleep

    def work_then_sleep(seconds: float) -> None:
        due, InlineWorker.waiting = InlineWorker.waiting, []
        for worker in due:
            worker.work()
        sleep(seconds)

    vars(import_module("ansible.plugins.strategy"))["WorkerProcess"] = InlineWorker
    vars(time)["sleep"] = work_then_sleep
    # Most tasks use the same few templates.
    environment = import_module("jinja2").Environment
    compile_anew, compiled = environment.compile, {}

    def compile_once(self: Any, source: Any, *more: Any) -> Any:
        if more or not isinstance(source, str):
            return compile_anew(self, source, *more)
        if source not in compiled:
            compiled[source] = compile_anew(self, source)
        return compiled[source]

    environment.compile = compile_once


def run(folder: Path, arguments: list[str], inline: bool) -> int:
    """Prints into the file `printed` in the folder, and gives the exit code."""
    start = ansible_playbook()
    sys.stdout.flush()
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    exit_code = 250
    try:
        gc.disable()
        signal.alarm(SECONDS)
        os.chdir(folder)
        os.dup2(os.open("printed", os.O_WRONLY | os.O_CREAT), sys.stdout.fileno())
        os.dup2(os.open("complaints", os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
        if inline:
            run_tasks_inline()
        start(["ansible-playbook", *arguments])
    except SystemExit as ending:
        exit_code = int(ending.code or 0)
    finally:
        sys.stdout.flush()
        os._exit(exit_code)
