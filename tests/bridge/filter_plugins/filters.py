import os
from pathlib import Path


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {
            "same": lambda value: value,
            "mirrored": lambda text: text[::-1],
            "worker": lambda _: os.getppid(),
            "written_to": lambda text, path: Path(path).write_text(text),
        }
