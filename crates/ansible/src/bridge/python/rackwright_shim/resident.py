"""Runs on the host, on Python 3.8 or later. It keeps Ansible's library loaded, and forks for each module.

It ends when its standard input does, and takes the running module and its files with it.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import json
import os
import pwd
import resource
import select
import shutil
import signal
import site
import sys
import tempfile
import threading
import zipfile
from typing import Any

ACCEPTED = b"rackwright-accepted\n"
ANSWER = b"rackwright-answer:"
LOADER = "ansible.module_utils._internal._ansiballz._loader"
LARGEST_OUTPUT = 60 << 20
# What a new login, sudo or interpreter would read.
READ_AT_START = "sudoers sudoers.d environment localtime security/limits.conf security/limits.d ld.so.cache"


def circumstances() -> list[object]:
    """If these change, a new interpreter would differ from this one."""
    packages = [*getattr(site, "getsitepackages", list)(), site.USER_SITE or ""]
    seen: list[object] = []
    for path in sys.executable, *packages, *("/etc/" + name for name in READ_AT_START.split()):
        with contextlib.suppress(OSError):
            seen.append((path, os.stat(path).st_mtime_ns))
    with contextlib.suppress(OSError, KeyError):
        seen.append(os.getcwd())
        user = pwd.getpwuid(os.getuid())
        seen += [user, os.getgrouplist(user.pw_name, user.pw_gid)]
    return seen


def write(message: bytes) -> None:
    sys.stdout.buffer.write(message)
    sys.stdout.buffer.flush()


def answer(reply: dict[str, Any], streams: bytes = b"") -> None:
    body = json.dumps(reply).encode() + b"\n" + streams
    write(b"%b%016x%b" % (ANSWER, len(body), body))


class Library:
    """The files that have come so far."""

    def __init__(self) -> None:
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="rackwright-modules-"))
        self.checksums: dict[str, int] = {}
        self.bundles: set[str] = set()
        sys.path.insert(0, self.folder)

    def add(self, files: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(files)) as archive:
            for entry in archive.infolist():
                path = archive.extract(entry, self.folder)
                if entry.filename in self.checksums:
                    self.bundles.clear()
                    shutil.rmtree(os.path.join(os.path.dirname(path), "__pycache__"), ignore_errors=True)
                self.checksums[entry.filename] = entry.CRC
        importlib.invalidate_caches()

    def has_all_for(self, job: dict[str, Any]) -> bool:
        if "checksums" in job and job["checksums"].items() <= self.checksums.items():
            self.bundles.add(job["bundle"])
        return job["bundle"] in self.bundles


def serve(library: Library) -> dict[str, Any] | None:
    """Gives a job only in the child that is to run it."""
    at_start = circumstances()
    for line in sys.stdin.buffer:
        job: dict[str, Any] = json.loads(line)
        files = sys.stdin.buffer.read(job["files_size"])
        if circumstances() != at_start or not os.path.isdir(library.folder):
            break
        if files:
            library.add(files)
        if not library.has_all_for(job):
            answer({"present": library.checksums})
            continue
        importlib.import_module(LOADER)
        gc.freeze()
        write(ACCEPTED)
        pipes = [os.pipe(), os.pipe()]
        child = os.fork()
        if not child:
            become_module(pipes)
            return job
        watch(child, pipes)
    return None


def become_module(pipes: list[tuple[int, int]]) -> None:
    os.setsid()
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.SIG_DFL)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    for stream, (reading, writing) in enumerate(pipes, start=1):
        os.dup2(writing, stream)
        os.close(reading)
        os.close(writing)


def watch(child: int, pipes: list[tuple[int, int]]) -> None:
    for _, writing in pipes:
        os.close(writing)
    try:
        stdout, stderr = read_both([reading for reading, _ in pipes])
    except BaseException:
        os.kill(child, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        raise
    finally:
        _, ending = os.waitpid(child, 0)
    status = os.WEXITSTATUS(ending) if os.WIFEXITED(ending) else 128 + os.WTERMSIG(ending)
    if os.WIFSIGNALED(ending):
        stderr += b"the module was killed by signal %d\n" % os.WTERMSIG(ending)
    answer({"status": status, "stdout_size": len(stdout)}, stdout + stderr)


def read_both(streams: list[int]) -> list[bytes]:
    output = {stream: bytearray() for stream in streams}
    while streams:
        for stream in select.select([0, *streams], [], [])[0]:
            if stream == 0:
                sys.exit("rackwright has gone")
            chunk = os.read(stream, 1 << 16)
            output[stream] += chunk
            if not chunk:
                streams.remove(stream)
                os.close(stream)
        if sum(map(len, output.values())) > LARGEST_OUTPUT:
            sys.exit(f"the module printed more than {LARGEST_OUTPUT >> 20} MiB, the limit")
    return [bytes(each) for each in output.values()]


def run(job: dict[str, Any], folder: str) -> None:
    os.environ.update(job["environment"])
    if job["rlimit_nofile"]:
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(job["rlimit_nofile"], hard), hard))
    sys.modules[LOADER].run_module(
        json_params=job["params"].encode(),
        profile=job["profile"],
        module_fqn=job["module_fqn"],
        modlib_path=folder,
        extensions={},
    )


def exit_status_of(job: dict[str, Any], folder: str) -> int:
    try:
        run(job, folder)
    except SystemExit as ending:
        if ending.code is not None and not isinstance(ending.code, int):
            raise
        return ending.code or 0
    return 0


def leave(status: int) -> None:
    """Python's own exit would take the whole library apart, which costs more than most modules do."""
    if threading.active_count() > 1:
        sys.exit(status)
    atexit._run_exitfuncs()
    # This closes the files that the module has left open.
    gc.collect()
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


def main() -> None:
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, lambda *_: sys.exit(1))
    library = Library()
    job = None
    try:
        job = serve(library)
    finally:
        if job is None:
            shutil.rmtree(library.folder, ignore_errors=True)
    if job:
        leave(exit_status_of(job, library.folder))


if __name__ == "__main__":
    main()
