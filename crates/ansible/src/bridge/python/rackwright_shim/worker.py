"""The process that has ansible-core loaded. It runs no plugin itself, so no plugin can harm it."""

from __future__ import annotations

import contextlib
import gc
import os
import select
import shutil
import signal
import socket
import traceback
from pathlib import Path
from typing import NoReturn

from . import lane
from .link import Link


class Worker:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lanes: dict[int, socket.socket] = {}
        lane.warm_up()
        # The collector would otherwise touch, and so copy, all of this in each lane.
        gc.freeze()
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(folder / "socket"))
        self.listener.listen(socket.SOMAXCONN)

    def serve(self) -> NoReturn:
        """Until standard input ends, which it does even if rackwright is killed."""
        signals, wakeup = socket.socketpair()
        wakeup.setblocking(False)
        signal.set_wakeup_fd(wakeup.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while 0 not in (ready := select.select([0, self.listener.fileno(), signals.fileno()], [], [])[0]):
            if signals.fileno() in ready:
                signals.recv(4096)
                self.reap()
            if self.listener.fileno() in ready:
                self.fork(self.listener.accept()[0])
        for pid in self.lanes:
            end_group(pid)
        for pid in self.lanes:
            os.waitpid(pid, 0)
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(0)

    def fork(self, connection: socket.socket) -> None:
        if pid := os.fork():
            self.lanes[pid] = connection
            return
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for other in self.listener, *self.lanes.values():
                other.close()
            lane.serve(Link(connection))
            os._exit(0)
        except SystemExit as ending:
            os._exit(ending.code if isinstance(ending.code, int) else 1)
        except BaseException:  # noqa: BLE001 (a lane must never return into the worker)
            traceback.print_exc()
            os._exit(1)

    def reap(self) -> None:
        """Tells rackwright how each lane has ended. One that was stopped would never answer."""
        for pid in list(self.lanes):
            ended, status = os.waitpid(pid, os.WNOHANG | os.WUNTRACED)
            if not ended:
                continue
            end_group(pid)
            if os.WIFSTOPPED(status):
                os.waitpid(pid, 0)
            with self.lanes.pop(pid) as connection, contextlib.suppress(OSError):
                Link(connection).send({"ended": describe(status)})


def end_group(pid: int) -> None:
    for kill in os.killpg, os.kill:
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
            return


def describe(status: int) -> str:
    if os.WIFSTOPPED(status):
        return "was stopped by a signal"
    if os.WIFSIGNALED(status):
        return f"was killed by signal {os.WTERMSIG(status)} ({signal.strsignal(os.WTERMSIG(status))})"
    return f"exited with {os.WEXITSTATUS(status)}"
