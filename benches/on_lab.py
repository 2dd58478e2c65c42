"""The built-in roles, the audit and the server, on simulated sites."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import time
import urllib.request
from datetime import datetime
from pathlib import Path
from typing import Any

from many_clusters import site_with
from real_site import OSAC, PROJECT, await_success, free_port, http, obj, proxy
from timing import OPTIONS, OURS, RACKWRIGHT, Cost, RunFailed, measure, start, table

ATTACH = ["attach", "--resource", "externalipattachment/shop", "-n", "osac"]


def lab(stack: contextlib.ExitStack, folder: Path, pool: str = "203.0.113.0/27", rules: int = 0) -> dict[str, str]:
    def rule(number: int) -> dict[str, Any]:
        return {"name": f"rule-{number}", "action": "DNAT", "state": "enabled", "protocol": "tcp", "site": {"id": 1}, "vpc": {"id": 2}, "sourceAddress": "0.0.0.0/0",
                "destinationAddress": f"100.64.{number // 250}.{number % 250 + 1}/32", "destinationPort": "443", "dnatToIP": "10.9.9.9/32", "dnatToPort": "443"}

    site = (PROJECT / "inventories/demo-site.yml").read_text().replace("203.0.113.0/27", pool)
    (folder / "site.yml").write_text(site.replace("netris:\n", f"netris:\n  nat_rules: {json.dumps([rule(number) for number in range(rules)])}\n", 1))
    return serve_site(stack, folder)


def serve_site(stack: contextlib.ExitStack, folder: Path) -> dict[str, str]:
    process = start(stack, [RACKWRIGHT, "lab", f"{folder}/site.yml"], stdout=subprocess.PIPE)
    assert process.stdout
    exports = (line.removeprefix("export ").strip().split("=", 1) for line in iter(process.stdout.readline, "# The lab is up. Stop it with Ctrl+C.\n"))
    return {"PATH": os.environ["PATH"], **{name: value.strip("'") for name, value in exports}}


def pool(stack: contextlib.ExitStack, folder: Path) -> None:
    job = ["external_access", "--resource", "clusterorder/demo", "-n", "osac"]

    def publish(env: dict[str, str], rules: int) -> Cost:
        return measure(OURS, job, env, folder, lambda _: len(json.load(http(f"{env['RACKWRIGHT_LAB_URL']}/state"))["netris"]["nat"]) == rules + 3,
                       lambda: subprocess.run([*OURS.command, *job, "-e", "external_access_state=absent"], env=env, check=True, stdout=subprocess.DEVNULL))

    crowded = lab(stack, folder, "100.64.0.0/16", 5000)
    one_read = measure(OURS, ["detach", *ATTACH[1:]], crowded, folder, lambda said: "changed=0" in said)
    rows = {f"{prefix}, no rules": publish(lab(stack, folder, f"100.64.0.0{prefix}"), 0) for prefix in ["/27", "/16"]}
    table("The built-in role on a pool", {**rows, "/16, 5,000 rules": publish(crowded, 5000), "a job that reads those rules once": one_read})


def audit(stack: contextlib.ExitStack, folder: Path) -> None:
    rows = {}
    for clusters in [200, 2000]:
        (folder / "site.yml").write_text(json.dumps(site_with(clusters)))
        env = serve_site(stack, folder)
        kubeconfig = Path(env["KUBECONFIG"])
        hub = kubeconfig.read_text().split("server: ")[1].split()[0]
        kubeconfig.write_text(kubeconfig.read_text().replace(hub, proxy(hub, 0.02)))
        env["NETRIS_CONTROLLER_URL"] = proxy(env["NETRIS_CONTROLLER_URL"], 0.02)
        env["DNS_SERVER"] = proxy(f"dns://{env['DNS_SERVER']}", 0.02).removeprefix("dns://")

        def finds_only_unclaimed(said: str, addresses: int = 2 * clusters) -> bool:
            return [finding["kind"] for finding in json.loads(said)["findings"]] == ["unclaimed"] * addresses

        rows[f"{clusters:,} clusters"] = measure(OURS._replace(command=[RACKWRIGHT, "audit"]), ["--format=json"], env, folder, finds_only_unclaimed)
    table("An audit, 20 ms added to each request", rows)


class Server:
    def __init__(self, stack: contextlib.ExitStack, folder: Path, env: dict[str, str]) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        start(stack, [RACKWRIGHT, "serve", "--listen", self.address, "--state-dir", f"{folder}/state"], {**env, "RACKWRIGHT_TOKEN": "benchmark-only"})
        await_success("the server", lambda: http(f"http://{self.address}/readyz"))

    def call(self, path: str, body: object = None) -> Any:
        return json.load(http(f"http://{self.address}/api/v2/{path}", json.dumps(body) if body else None, {"Authorization": "Bearer benchmark-only"}))


def set_fault(env: dict[str, str], fault: dict[str, Any]) -> None:
    urllib.request.urlopen(urllib.request.Request(f"{env['RACKWRIGHT_LAB_URL']}/fault", json.dumps(fault).encode(), method="PUT"))


def rounds(stack: contextlib.ExitStack, folder: Path) -> None:
    """A round is one wait for replies. Their count is how much longer the job takes, over how much longer each reply does."""
    def wall(role: str, site: str, delay: float) -> float:
        shutil.copy(PROJECT / f"inventories/{site}.yml", folder / "site.yml")
        env = {**serve_site(stack, folder), "EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS": "no-dns.example.com"}
        set_fault(env, {"delay_seconds": delay})
        job = [role, "--resource", "clusterorder/demo", "-n", "osac"]
        return measure(OURS._replace(runs=1), job, env, folder, lambda said: "+ NAT rule demo-api-dnat" in said).wall

    print("\n| First run in the lab | Wall s | With 20 ms a request | Rounds |\n|---|--:|--:|--:|")
    for role, site in [("external_access", "demo-site"), ("cluster", "cluster-site")]:
        near, distant, far = (statistics.median(wall(role, site, delay) for _ in range(3)) for delay in [0, 0.02, 0.12])
        print(f"| {role} | {near:.2f} | {distant:.2f} | {(far - distant) / 0.1:.0f} |", flush=True)


def crowd(stack: contextlib.ExitStack, folder: Path) -> None:
    count, pool = 500, "100.64.0.0/22"
    annotations = {f"{OSAC}/implementation-strategy": "netris", f"{OSAC}/externalippool-name": "pool"}
    wanted = [obj(f"{OSAC}/v1alpha1", "ExternalIP", f"osac/ip-{number}", {"annotations": annotations}, spec={"pool": "pool"}) for number in range(count)]
    site = site_with(0)
    site["netris"] |= {"allocations": [{"name": "pool", "prefix": pool}], "subnets": [{"name": "public", "prefix": pool, "purpose": "nat"}]}
    site["hub"] += wanted
    (folder / "site.yml").write_text(json.dumps(site))
    env = serve_site(stack, folder)
    # With no effect, this only counts.
    set_fault(env, {"matching": "/configmaps", "writes_only": True})
    server = Server(stack, folder, env)

    started = time.perf_counter()
    for resource in wanted:
        server.call("job_templates/osac-create-external-ip/launch/", {"extra_vars": {"osac_job_vars": {"resource": resource}}})
    while server.call("jobs/?status__in=pending,waiting,running&page_size=1")["count"]:
        time.sleep(0.1)
    wall = time.perf_counter() - started

    hub = json.load(http(f"{env['RACKWRIGHT_LAB_URL']}/state"))["hub"]
    addresses = {item["metadata"]["annotations"].get(f"{OSAC}/allocated-address") for item in hub if item["kind"] == "ExternalIP"}
    if server.call("jobs/?status=successful")["count"] != count or len(addresses - {None}) != count:
        raise RunFailed("not every job got an address of its own")
    conflicts = json.load(http(f"{env['RACKWRIGHT_LAB_URL']}/fault"))["seen"] - count
    print(f"\n{count} launches on one pool: {wall:.1f} s, with {conflicts / count:.2f} conflicts each")


def launch(stack: contextlib.ExitStack, folder: Path) -> None:
    env = lab(stack, folder)
    call = Server(stack, folder, env).call
    hub = json.load(http(f"{env['RACKWRIGHT_LAB_URL']}/state"))["hub"]
    body, delays = {"extra_vars": {"osac_job_vars": {"resource": next(item for item in hub if item["kind"] == "ExternalIPAttachment")}}}, []
    for _ in range(OPTIONS.runs * 3):
        launched = time.time()
        job = call("job_templates/osac-attach-external-ip/launch/", body)["id"]
        while not call(f"jobs/{job}/")["finished"]:
            time.sleep(0.1)
        assert call(f"jobs/{job}/")["status"] == "successful"
        delays.append(datetime.fromisoformat(call(f"jobs/{job}/job_events/?event=playbook_on_task_start")["results"][0]["created"]).timestamp() - launched)
    print(f"\nFrom a launch over the job API to its first task: {statistics.median(delays) * 1000:.1f} ms")
