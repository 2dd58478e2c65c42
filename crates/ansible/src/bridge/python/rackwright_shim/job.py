"""Waiting for a module that `async` has started on the host."""

from __future__ import annotations

import time
from collections.abc import Callable

from .link import Json

# How long after its time limit a job's record may still come.
GRACE_SECONDS = 2
TIMED_OUT = "Timeout exceeded"


def await_end(status: Callable[[str], Json], seconds: int, poll: int) -> Json:
    """`status` runs `async_status` in the given mode."""
    deadline = time.monotonic() + seconds + GRACE_SECONDS
    while True:
        time.sleep(max(0, min(poll, deadline - time.monotonic())))
        result = status("status")
        # The job may be what restarts the host's network.
        is_over = result.get("finished") or (result.get("failed") and not result.get("unreachable"))
        if is_over and result.get("msg") != TIMED_OUT:
            status("cleanup")
            return result
        if is_over or time.monotonic() >= deadline:
            message = f"async task did not complete within the requested time - {seconds}s"
            return result if result.get("unreachable") else {"failed": True, "changed": False, "msg": message}
