"""Templates its argument once more, as many actions do, and gives it to a module."""

from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        print("What a plugin prints does no harm.")
        text = self._templar.template(self._task.args["text"])
        return self._execute_module("note", {"text": text}, task_vars=task_vars)
