"""Runs a project, and reads what came of it."""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import ansible_core
from project import Project

BANNER = re.compile(r"^(?:TASK|RUNNING HANDLER|PLAY) .*", re.MULTILINE)
RESULT = re.compile(r"(ok|changed|skipping|fatal|failed): \[(\w+)")
SEEN = re.compile(r'"msg": "(seen: [^"]*)"')
RECAP = re.compile(r"\w+ +: ok=")

# Each result and message and each line of the recap, starting with its host, and then the exit code.
Outcome = list[str]


def on_rackwright(project: Project, binary: Path) -> Outcome:
    def run(folder: Path, arguments: list[str]) -> int:
        with open(folder / "printed", "w") as printed:
            command = [str(binary), "run", *arguments]
            return subprocess.call(command, cwd=folder, stdout=printed, stderr=subprocess.DEVNULL, timeout=300)

    return outcome_of(project, run)


def on_ansible(project: Project, inline: bool) -> Outcome:
    return outcome_of(project, lambda folder, arguments: ansible_core.run(folder, arguments, inline))


def outcome_of(project: Project, run: Callable[[Path, list[str]], int]) -> Outcome:
    """`run` starts the playbook in a folder, prints into the file `printed` there, and gives the exit code."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project.write(folder)
        exit_code = run(folder, [*project.arguments, "playbook.yml"])
        printed = (folder / "printed").read_text()
    # Hosts keep no order within a task, and under a free strategy none at all.
    parts = [printed] if project.is_free() else BANNER.split(printed)
    lines = [line for part in parts for line in sorted(telling_lines(part), key=lambda line: line.split()[0])]
    # ansible-core gives a `meta` task a banner for each host, which would leave its skipped hosts unsorted.
    settled: Outcome = []
    for is_skipped, neighbours in itertools.groupby(lines, key=lambda line: line.endswith(" skipping")):
        together = list(neighbours)
        settled += sorted(together) if is_skipped else together
    return [*settled, f"exit code {exit_code}"]


def telling_lines(printed: str) -> list[str]:
    lines = []
    host = ""
    for line in printed.splitlines():
        if result := RESULT.match(line):
            host = result[2]
            # Whether a failed loop ends in such a line depends on its module. The recap counts each failure.
            if result[1] != "fatal":
                lines.append(f"{host} {result[1]}")
        elif RECAP.match(line):
            lines.append(" ".join(line.split()))
        # An error quotes the playbook, after the number of the line.
        if (seen := SEEN.search(line)) and "{{" not in line:
            lines.append(f"{host} {seen[1]}")
    return lines
