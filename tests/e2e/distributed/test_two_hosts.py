"""Two hosts, as network namespaces with a cable between them and none to anywhere else."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("programs") / "two_hosts.py"
HOLD = ["sh", "-c", "echo; exec sleep infinity"]


def inside(host):
    return ["nsenter", f"--target={host.pid}", "--user", "--net", "--preserve-credentials"]


@pytest.fixture
def hosts():
    """Two processes that hold the namespaces open. No privilege is needed."""
    holders = []
    try:
        for new in (["--user", "--map-root-user", "--net"], ["--net"]):
            command = [*(inside(holders[0]) if holders else []), "unshare", *new, *HOLD]
            holders.append(subprocess.Popen(command, stdout=subprocess.PIPE))
            if not holders[-1].stdout.readline():
                pytest.skip("this machine allows no network namespaces")
        cable = f"ip link add end0 type veth peer name end1 netns {holders[1].pid}"
        if subprocess.run([*inside(holders[0]), *cable.split()]).returncode != 0:
            pytest.skip("this machine has no veth devices")
        for n, host in enumerate(holders):
            steps = f"addr add 192.0.2.{n + 1}/24 dev end{n}\nlink set end{n} up\nlink set lo up\n"
            subprocess.run([*inside(host), "ip", "-batch", "-"], input=steps.encode(), check=True)
        yield holders
    finally:
        for holder in holders:
            holder.kill()
            holder.communicate()


def processes_on(host):
    own = Path(f"/proc/{host.pid}/ns/net").readlink()
    listing = [
        "find",
        *Path("/proc").glob("[0-9]*/ns"),
        "-name",
        "net",
        "-lname",
        f"*{str(own)[5:-1]}*",
    ]
    found = subprocess.run(listing, capture_output=True, text=True).stdout
    return {int(Path(path).parts[2]) for path in found.split()}


def test_two_hosts_train_together_and_end_when_a_rank_is_killed(hosts, tmp_path):
    launchers = [
        subprocess.Popen(
            [
                *(*inside(host), sys.executable, "-m", "npuport", "run", "--emulate"),
                *(sys.executable, "-m", "torch.distributed.run", "--nnodes=2", f"--node_rank={n}"),
                *("--master_addr=192.0.2.1", PROGRAM),
            ],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for n, host in enumerate(hosts)
    ]
    try:
        lines = [launcher.stdout.readline().split() for launcher in launchers]
        assert [line[1:] for line in lines] == [["3.0", "4.0"]] * 2
        os.kill(int(lines[1][0]), signal.SIGKILL)
        errors = [launcher.communicate(timeout=30)[1] for launcher in launchers]
    finally:
        for launcher in launchers:
            launcher.terminate()
    assert all(launcher.returncode != 0 for launcher in launchers)
    assert "rank-left" in errors[0]
    assert [processes_on(host) for host in hosts] == [{host.pid} for host in hosts]
