"""Starts the worker, if this Python has an ansible-core that will do. The first line on standard output tells."""

from __future__ import annotations

import json
import os
from pathlib import Path

OLDEST_ANSIBLE = (2, 19)


def what_is_lacking() -> str | None:
    try:
        from ansible.release import __version__ as version
    except ImportError:
        return "has no ansible-core"
    if tuple(int(part) for part in version.split(".")[:2]) < OLDEST_ANSIBLE:
        return f"has ansible-core {version}, which is too old"
    return None


def main() -> None:
    # What plugins print must not be taken for the greeting.
    greeting = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if lack := what_is_lacking():
        print(json.dumps({"lacking": lack}), file=greeting, flush=True)
        return
    from rackwright_shim.worker import Worker

    worker = Worker(Path(__file__).parent)
    print(json.dumps("ready"), file=greeting)
    greeting.close()
    worker.serve()


main()
