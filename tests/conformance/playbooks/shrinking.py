"""Takes parts out of a project for as long as it still shows a difference."""

from collections.abc import Callable, Iterator
from typing import Any

from project import Project

# Without these a play is invalid, or slow.
NEEDED = ("hosts", "gather_facts", "msg")


def shrink(project: Project, differs: Callable[[Project], bool]) -> Project:
    tried = 0
    while True:
        candidates = list(smaller_projects(project))
        # What could not be taken out before is tried last.
        for index in [*range(tried, len(candidates)), *range(min(tried, len(candidates)))]:
            if differs(candidates[index]):
                project = candidates[index]
                tried = index
                break
        else:
            return project


def smaller_projects(project: Project) -> Iterator[Project]:
    for path in reversed(project.files):
        if path == "inventory.yml":
            continue
        if path != "playbook.yml":
            others = {other: content for other, content in project.files.items() if other != path}
            yield Project(others, project.arguments)
        for content in smaller_values(project.files[path]):
            yield Project(project.files | {path: content}, project.arguments)


def smaller_values(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            before, after = value[:index], value[index + 1 :]
            if before or after:
                yield before + after
            if isinstance(item, dict) and "block" in item:
                yield before + item["block"] + after
            for smaller in smaller_values(item):
                yield [*before, smaller, *after]
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in NEEDED and len(value) > 1:
                yield {other: kept for other, kept in value.items() if other != key}
            for smaller in smaller_values(item):
                yield value | {key: smaller}
