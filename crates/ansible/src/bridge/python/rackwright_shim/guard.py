"""Stops a filter that reaches out during a dry run. It catches honest Python, and is no sandbox."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# The names of Python's audit events.
DEEDS = {
    "start a program": "subprocess.Popen os.system os.exec os.fork os.forkpty os.posix_spawn os.spawn os.kill",
    "use the network": "socket.connect socket.sendto socket.sendmsg",
    "change a file": "os.remove os.rename os.mkdir os.rmdir os.chmod os.chown os.link os.symlink os.truncate os.utime",
}
DEED_OF_EVENT = {event: deed for deed, events in DEEDS.items() for event in events.split()}


class HeldBack(BaseException):
    """It is no `Exception`, which a plugin may catch."""


class Guard:
    def __init__(self) -> None:
        self.is_on = False
        self.stopped: str | None = None
        sys.addaudithook(self.audit)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_on:
            return
        deed = "change a file" if event == "open" and arguments[2] & WRITING else DEED_OF_EVENT.get(event)
        if deed:
            self.stopped = deed
            raise HeldBack(deed)


the_guard = functools.cache(Guard)


@contextlib.contextmanager
def only_reading() -> Iterator[None]:
    guard = the_guard()
    sys.dont_write_bytecode = True
    guard.is_on = True
    guard.stopped = None
    try:
        yield
    finally:
        guard.is_on = False
        if guard.stopped:
            raise HeldBack(guard.stopped)
