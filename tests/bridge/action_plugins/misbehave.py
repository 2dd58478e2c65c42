import os
import signal
import stat
import subprocess
import time
from typing import Any

from ansible.plugins.action import ActionBase


def is_socket(descriptor: int) -> bool:
    return os.path.exists(f"/dev/fd/{descriptor}") and stat.S_ISSOCK(os.fstat(descriptor).st_mode)


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        subprocess.Popen(["sleep", "300"])
        match self._task.args["how"]:
            case "die":
                os.write(2, b"out of luck\n")
                os._exit(7)
            case "babble":
                for descriptor in filter(is_socket, range(64)):
                    os.write(descriptor, b"lorem ipsum\n")
            case "kill the worker":
                os.kill(os.getppid(), signal.SIGKILL)
                os._exit(0)
        time.sleep(300)
