"""A playbook with its roles, inventory and arguments, as data."""

import hashlib
import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
# These keys hold plays or tasks, which are written one to a line.
NESTED = ("pre_tasks", "roles", "tasks", "post_tasks", "handlers", "block", "rescue", "always")


@dataclass
class Project:
    # The content of each YAML file, by its path.
    files: dict[str, Any]
    arguments: list[str]

    def text(self) -> str:
        files = "".join(f"# {path}\n{as_yaml(content)}" for path, content in self.files.items())
        return f"# ansible-playbook {shlex.join(self.arguments)} playbook.yml\n{files}"

    def is_free(self) -> bool:
        return "strategy" in self.text()

    def digest(self) -> str:
        return hashlib.sha256(self.text().encode()).hexdigest()[:20]

    def write(self, folder: Path) -> None:
        """In the layout of a conformance case."""
        for path, content in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(as_yaml(content))
        (folder / "args").write_text(shlex.join(self.arguments) + "\n")


def as_yaml(content: Any) -> str:
    lines = list_lines(content) if isinstance(content, list) and content else [json.dumps(content)]
    return "\n".join(lines) + "\n"


def list_lines(entries: list[Entry]) -> list[str]:
    lines = []
    for entry in entries:
        first, *rest = entry_lines(entry)
        lines.append(f"- {first}")
        lines.extend(f"  {line}" for line in rest)
    return lines


def entry_lines(entry: Entry) -> list[str]:
    if not any(entry.get(key) for key in NESTED):
        return [json.dumps(entry)]
    lines = []
    for key, value in entry.items():
        if key in NESTED and value:
            lines.append(f"{key}:")
            lines.extend(f"  {line}" for line in list_lines(value))
        else:
            lines.append(f"{key}: {json.dumps(value)}")
    return lines
