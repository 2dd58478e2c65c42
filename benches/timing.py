"""The options, the tools that are compared, and how a run is measured."""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from real_site import PROJECT

parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
parser.add_argument("checkout", type=Path, help="a checkout of osac-project/osac")
parser.add_argument("works", nargs="*", help="any of osac, ssh, fleet, bridge, rounds, pool, crowd, audit, launch and growth. Default: all")
parser.add_argument("--rackwright", type=Path, default=PROJECT / "target/release/rackwright")
parser.add_argument("--runs", type=int, default=7, help="of rackwright and Volant")
parser.add_argument("--slow-runs", type=int, default=3, help="of ansible-core and Mitogen; 0 leaves them out")
OPTIONS = parser.parse_args()
RACKWRIGHT = str(OPTIONS.rackwright.resolve())


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Tool(NamedTuple):
    name: str
    command: list[str]
    env: dict[str, str]
    runs: int


OURS = Tool("rackwright", [RACKWRIGHT, "run"], {}, OPTIONS.runs)


def ansible_python() -> str:
    return str(Path(shutil.which("ansible-playbook") or sys.exit("ansible-playbook is not on PATH")).with_name("python"))


def ansible_core() -> Tool:
    command = ["ansible-playbook", "-e", f"ansible_python_interpreter={ansible_python()}"]
    return Tool("ansible-core", command, {"ANSIBLE_PIPELINING": "1", "ANSIBLE_TIMEOUT": "60"}, OPTIONS.slow_runs)


def peers() -> Iterator[Tool]:
    python = ansible_python()
    if OPTIONS.slow_runs:
        plugins = subprocess.check_output([python, "-c", "import ansible_mitogen; print(*ansible_mitogen.__path__)"], text=True).strip()
        _, command, env, _ = plain = ansible_core()
        yield plain
        yield Tool("Mitogen", command, {**env, "ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": f"{plugins}/plugins/strategy"}, OPTIONS.slow_runs)
    yield Tool("Volant", ["volant", "playbook", "-e", f"ansible_python_interpreter={python}"], {"VOLANT_RUNTIME": "system"}, OPTIONS.runs)


class RunFailed(Exception):
    pass


def measure(tool: Tool, arguments: list[str], env: dict[str, str], folder: Path, check: Callable[[str], bool], reset: Callable[[], object] = lambda: None) -> Cost:
    """CPU and memory are those of the tool and the processes that it waits for, so not of what runs on a host."""
    costs = []
    for _ in range(tool.runs):
        reset()
        with tempfile.NamedTemporaryFile("r") as memory, tempfile.TemporaryFile("w+") as output:
            started = time.perf_counter()
            command = ["time", "-f", "%M", "-o", memory.name, *tool.command, *arguments]
            process = subprocess.Popen(command, cwd=folder, env={**env, **tool.env}, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
            output.seek(0)
            said = output.read()
            if status != 0 or not check(said):
                raise RunFailed(f"{tool.name} {'failed' if status else 'left the wrong state'}: {said[max(said.find('fatal'), 0):][:600]}")
            costs.append(Cost(wall, usage.ru_utime + usage.ru_stime, int(memory.read()) / 1024))
    return Cost(*map(statistics.median, zip(*costs)))


def table(title: str, rows: dict[str, Cost]) -> None:
    """The ratios are to the first row."""
    print(f"\n| {title} | Wall s | CPU s | Peak MB | Ratios |\n|---|--:|--:|--:|--:|")
    for name, cost in rows.items():
        ratios = " / ".join(f"{own / first:.1f}" for own, first in zip(cost, next(iter(rows.values()))))
        print(f"| {name} | {cost.wall:.3f} | {cost.cpu:.3f} | {cost.megabytes:.0f} | {ratios} |", flush=True)


def side_by_side(time_tool: Callable[[Tool], Cost]) -> dict[str, Cost]:
    rows = {OURS.name: time_tool(OURS)}
    for peer in peers():
        try:
            rows[peer.name] = time_tool(peer)
        except RunFailed as failure:
            print(f"\nLeft out, as {failure}")
    return rows


def start(stack: contextlib.ExitStack, command: list[str], env: dict[str, str] | None = None, stdout: int = subprocess.DEVNULL) -> "subprocess.Popen[str]":
    process = subprocess.Popen(command, env=env, stdout=stdout, stderr=subprocess.DEVNULL, text=True)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process


def write_play(folder: Path, hosts: str, tasks: list[Any]) -> str:
    (folder / "play.yml").write_text(json.dumps([{"hosts": hosts, "gather_facts": False, "tasks": tasks}]))
    return "play.yml"
