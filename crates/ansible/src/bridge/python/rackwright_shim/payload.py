"""Takes Ansible's packed module apart, so that the host's `resident` gets only the files that it lacks."""

from __future__ import annotations

import ast
import base64
import functools
import getpass
import hashlib
import io
import json
import re
import shlex
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .link import Json
from .resident import ACCEPTED

# The exit status, standard output and standard error.
Output = tuple[int, bytes, bytes]
Ask = Callable[[Json, bytes], tuple[Json, bytes]]

RESIDENT = Path(__file__).with_name("resident.py").read_bytes()
STARTER = f"import sys; sys.path[:] = filter(None, sys.path); exec(sys.stdin.buffer.read({len(RESIDENT)}))"
CALL = b'\nif __name__ == "__main__":\n    _ansiballz_main(\n'
OF_JOB = {"module_fqn", "profile", "rlimit_nofile", "params"}
PARTS = {*OF_JOB, "ansible_module", "date_time", "extensions", "zip_data"}
# Python reads these as it starts, so they call for an interpreter of their own.
AT_START = re.compile(r"(PYTHON|LD_|LC_|LANG|OPENSSL_).*|PATH|HOME|TZ|TMPDIR")
MOST_OFFERS = 5


@dataclass
class Bundle:
    """A module's file, with all that it imports."""

    digest: str
    archive: zipfile.ZipFile
    checksums: dict[str, int]

    def without(self, present: dict[str, int]) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as smaller:
            for name, checksum in self.checksums.items():
                if present.get(name) != checksum:
                    smaller.writestr(name, self.archive.read(name))
        return packed.getvalue()


@functools.lru_cache(maxsize=64)
def bundle_of(literal: bytes) -> Bundle:
    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(literal.strip(b"'"))))
    checksums = {entry.filename: entry.CRC for entry in archive.infolist()}
    return Bundle(hashlib.sha256(literal).hexdigest(), archive, checksums)


@functools.cache
def own_user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def output_of(answer: Json, streams: bytes) -> Output:
    return answer["status"], streams[: answer["stdout_size"]], streams[answer["stdout_size"] :]


def parts_of(packed: bytes) -> dict[str, bytes] | None:
    """None for anything but a Python module, packed in the way that we know."""
    _, is_known, call = packed.rpartition(CALL)
    lines = call.strip().removesuffix(b")").splitlines() if is_known else []
    parts = {name.decode(): value.removesuffix(b",") for name, _, value in (line.partition(b"=") for line in lines)}
    return parts if parts.keys() == PARTS and parts["extensions"] == b"{}" else None


def environment_and_interpreter(line: str) -> tuple[dict[str, str], list[str]]:
    """`line` is like `/bin/sh -c 'NAME=value /usr/bin/python3 && sleep 0'`."""
    words = shlex.split(shlex.split(line)[-1].removesuffix(" && sleep 0"))
    environment = {}
    while words and (assignment := re.fullmatch(r"(\w+)=(.*)", words[0], re.DOTALL)):
        environment[assignment[1]] = assignment[2]
        del words[0]
    return environment, words


def run_warm(ask: Ask, line: str, packed: bytes, is_elevated: bool) -> Output | None:
    """None if the module has not been started, and has to be sent whole."""
    parts = parts_of(packed)
    if parts is None:
        return None
    environment, interpreter = environment_and_interpreter(line)
    at_start = [f"{name}={value}" for name, value in environment.items() if AT_START.fullmatch(name)]
    argv = ["env", *at_start, *interpreter, "-c", STARTER]
    question = {"resident": {"argv": argv, "source_size": len(RESIDENT), "is_elevated": is_elevated}}
    bundle = bundle_of(parts["zip_data"])
    job = {name: ast.literal_eval(parts[name].decode()) for name in OF_JOB}
    job |= {"environment": environment, "bundle": bundle.digest}
    files = b""
    for offer in range(MOST_OFFERS):
        header = json.dumps(job | {"files_size": len(files)}).encode()
        answer, attached = ask(question, RESIDENT + header + b"\n" + files)
        if "status" in answer:
            status, stdout, stderr = output_of(answer, attached)
            if ACCEPTED in stdout:
                return status or 1, b"", b"the Python interpreter ended while the module ran\n" + stderr
            if answer["was_new"]:
                return None
            continue
        reply_line, _, streams = attached.partition(b"\n")
        reply = json.loads(reply_line)
        if "status" in reply:
            return output_of(reply, streams)
        # With several tasks on a host at once, the next offer may reach another interpreter.
        files = bundle.without(reply["present"] if offer < 2 else {})
        job["checksums"] = bundle.checksums
    return None
