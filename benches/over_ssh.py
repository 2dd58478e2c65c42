"""Plays on many hosts, which one real sshd stands for."""

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from real_site import free_port
from timing import (
    OPTIONS,
    OURS,
    Cost,
    Tool,
    ansible_core,
    ansible_python,
    measure,
    side_by_side,
    start,
    table,
    write_play,
)


def start_sshd(stack: contextlib.ExitStack, folder: Path) -> int:
    port = free_port()
    for key in ["host", "id"]:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    settings = [f"HostKey {folder}/host", f"AuthorizedKeysFile {folder}/id.pub", f"ListenAddress 127.0.0.1:{port}", "StrictModes no", "PidFile none",
                "MaxStartups 500", "Subsystem sftp internal-sftp", f"SetEnv HOME={folder} PATH={os.environ['PATH']}"]
    (folder / "sshd_config").write_text("\n".join(settings))
    Path("/run/sshd").mkdir(exist_ok=True)
    start(stack, ["/usr/sbin/sshd", "-D", "-f", f"{folder}/sshd_config", "-E", f"{folder}/log"])
    time.sleep(0.5)
    return port


def logins_so_far(folder: Path) -> int:
    return (folder / "log").read_text().count("Accepted publickey")


def on_hosts(tool: Tool, folder: Path, port: int, count: int, tasks: list[Any], files_of: Callable[[str], dict[str, str]]) -> Cost:
    """`files_of` gives what a host's folder under `hosts` must hold afterwards."""
    names = [f"h{number}" for number in range(count)]
    # Each has settings of its own, so that no tool shares one connection among them.
    aliases = "".join(f"Host {name}\nHostKeyAlias {name}\n" for name in names)
    # Where `reset` finds them: a connection that is kept from the run before would spare a login.
    sharing = f"ControlMaster auto\nControlPersist 5s\nControlPath {folder}/.ansible/cp/%n\n"
    (folder / "config").write_text(f"{aliases}Host h*\nHostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {folder}/id\nUserKnownHostsFile /dev/null\n{sharing}")
    (folder / "inventory").write_text("\n".join(names) + f"\n[all:vars]\nansible_ssh_common_args=-F {folder}/config\n")
    env = {**os.environ, "ANSIBLE_HOST_KEY_CHECKING": "False", "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=5s", "HOME": str(folder)}

    def reset() -> None:
        (folder / "log").write_text("")
        for leftover in ["hosts", ".ansible/cp"]:
            shutil.rmtree(folder / leftover, ignore_errors=True)
        (folder / ".ansible/cp").mkdir(parents=True)

    def is_done(_: str) -> bool:
        has_files = all({file.name: file.read_text() for file in (folder / "hosts" / name).glob("*")} == files_of(name) for name in names)
        return has_files and logins_so_far(folder) >= count

    return measure(tool, [write_play(folder, "all", tasks), "-i", "inventory", "-f", "20"], env, folder, is_done, reset)


def ten_tasks(folder: Path) -> list[Any]:
    own = f"{folder}/hosts/{{{{ inventory_hostname }}}}"
    return [
        {"file": {"path": own, "state": "directory"}}, {"copy": {"dest": f"{own}/a", "content": "one\n"}}, {"lineinfile": {"path": f"{own}/a", "line": "two"}},
        {"stat": {"path": f"{own}/a"}}, {"command": f"cp {own}/a {own}/b"}, {"file": {"path": f"{own}/b", "mode": "0600"}}, {"shell": f"echo three >> {own}/b"},
        {"copy": {"dest": f"{own}/c", "content": "{{ inventory_hostname }}"}}, {"command": f"cat {own}/b"}, {"file": {"path": f"{own}/a", "state": "absent"}},
    ]


def files_after_ten_tasks(host: str) -> dict[str, str]:
    return {"b": "one\ntwo\nthree\n", "c": host}


def ssh(stack: contextlib.ExitStack, folder: Path) -> None:
    port = start_sshd(stack, folder)

    def cost(tool: Tool, count: int) -> Cost:
        return on_hosts(tool, folder, port, count, ten_tasks(folder), files_after_ten_tasks)

    rows = side_by_side(lambda tool: cost(tool, 20))
    logins = on_hosts(OURS, folder, port, 20, [{"raw": "true"}], lambda _: {})
    table("20 hosts, 10 tasks, over SSH", {**rows, "rackwright, the logins alone": logins})
    table("Hosts over SSH", {"20": rows[OURS.name], "200": cost(OURS._replace(runs=3), 200)})


def fleet(stack: contextlib.ExitStack, folder: Path) -> None:
    port = start_sshd(stack, folder)
    limited = OURS._replace(command=["prlimit", "--nofile=1024", *OURS.command], runs=1)
    cost = on_hosts(limited, folder, port, 1000, ten_tasks(folder) * 2, files_after_ten_tasks)
    table("1,000 hosts, 20 tasks, over SSH", {"with 1,024 open files": cost})
    print(f"\nLogins: {logins_so_far(folder):,}")


def bridge(stack: contextlib.ExitStack, folder: Path) -> None:
    """Five of ansible-core's modules, under other names in the project's `library`, so that none of them is native."""
    port = start_sshd(stack, folder)
    modules = subprocess.check_output([ansible_python(), "-c", "import ansible.modules; print(*ansible.modules.__path__)"], text=True).strip()
    (folder / "library").mkdir()
    for module in ["file", "lineinfile", "replace", "stat", "find"]:
        shutil.copy(f"{modules}/{module}.py", folder / f"library/python_{module}.py")
    own = f"{folder}/hosts/{{{{ inventory_hostname }}}}"
    tasks: list[Any] = []
    for file in "abcd":
        tasks += [
            {"python_file": {"path": own, "state": "directory"}}, {"python_lineinfile": {"path": f"{own}/{file}", "line": "one", "create": True}},
            {"python_replace": {"path": f"{own}/{file}", "regexp": "one", "replace": "{{ inventory_hostname }}"}},
            {"python_stat": {"path": f"{own}/{file}"}}, {"python_find": {"paths": own}},
        ]
    ours = OURS._replace(command=[*OURS.command, "-e", f"ansible_python_interpreter={ansible_python()}"])
    tools = [ours, ansible_core()] if OPTIONS.slow_runs else [ours]
    rows = {tool.name: on_hosts(tool, folder, port, 10, tasks, lambda name: dict.fromkeys("abcd", f"{name}\n")) for tool in tools}
    table("10 hosts, 20 Python modules, over SSH", rows)
