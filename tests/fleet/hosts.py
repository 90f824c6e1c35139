"""Hosts for tests: each has a network, a name, processes and a folder that no other sees. No route leads out."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import sweep
from tests.fleet.running import SWEEP, Background, alive, until

# A host's first process: it buries orphans, and ends the host when the test's process ends.
INIT = """
import signal, socket, subprocess, sys
socket.sethostname(sys.argv[1])
for folder in sys.argv[2:]:
    subprocess.run(["mount", "-t", "tmpfs", "none", folder], check=True)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print("up", flush=True)
sys.stdin.read()
"""
UNSHARE = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


class Host:
    def __init__(self, name, address, env, hidden=()):
        self.name, self.address, self.env = name, address, env
        command = [*UNSHARE, sys.executable, "-c", INIT, name, *map(str, hidden)]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self._holder.stdout.readline() == "up\n"
        (self.init,) = psutil.Process(self._holder.pid).children()
        self.run("ip", "link", "set", "lo", "up")

    def command(self, *words):
        return ["nsenter", "--target", str(self.init.pid), "--net", "--uts", "--mount", "--pid", *map(str, words)]

    def run(self, *words, env=None):
        # Not pipes, which Ray's daemons would keep open.
        with tempfile.TemporaryFile("w+") as output:
            env = os.environ | self.env | (env or {})
            status = subprocess.call(self.command(*words), env=env, stdout=output, stderr=output, timeout=300)
            output.seek(0)
            text = output.read()
        assert status == 0, text
        return text

    def path(self, path):
        """The host's own file, as seen from outside."""
        return Path(f"/proc/{self.init.pid}/root{path}")

    def processes(self):
        return self.init.children(recursive=True)

    def signal_all(self, number):
        # Twice, for the child that was born in between.
        for process in [*self.processes(), *self.processes()]:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)

    def kill_ray(self):
        until(lambda: self.signal_all(signal.SIGKILL) or not alive(self.processes()))

    def close(self):
        self._holder.kill()
        self._holder.communicate()


class Network:
    """A launcher that has the switch, and some hosts, which see neither its files nor `sweep`.

    The first host is the head, where Ray is to be started first. With none, the launcher is.
    """

    def __init__(self, names=("ash", "birch", "cedar")):
        tools = all(map(shutil.which, ["ip", "nsenter", "unshare", "mount"]))
        if not tools or subprocess.run([*UNSHARE, "ip", "link", "add", "type", "veth"]).returncode:
            pytest.skip("cannot make network namespaces here: run it with `make test`")
        # Ray's sockets need a short path.
        self.folder = Path(tempfile.mkdtemp(prefix="hosts-", dir="/tmp"))
        env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_USAGE_STATS_ENABLED": "0"}
        env |= {"SWEEP_CACHE": str(self.folder / "cache"), "UV_OFFLINE": "1", "no_proxy": "*", "NO_PROXY": "*"}
        self.launcher = Host("launcher", "10.7.0.1", env)
        self.launcher.run("ip", "link", "add", "switch", "type", "bridge")
        self._bring_up(self.launcher, "switch")
        self.hosts = {}
        for number, name in enumerate(names, 2):
            host = self.hosts[name] = Host(name, f"10.7.0.{number}", env, [self.folder, Path(sweep.__file__).parent])
            ends = [name, "netns", self.launcher.init.pid, "type", "veth", "peer", "eth0", "netns", host.init.pid]
            subprocess.run(
                ["nsenter", f"--net=/proc/{host.init.pid}/ns/net", "ip", "link", "add", *map(str, ends)], check=True
            )
            self.launcher.run("ip", "link", "set", name, "master", "switch", "up")
            self._bring_up(host, "eth0")
        self.head, self._headless = self.hosts[names[0]] if names else self.launcher, True
        self.address = f"{self.head.address}:6379"
        self.job_server = f"http://{self.head.address}:8265"

    def _bring_up(self, host, device):
        host.run("ip", "address", "add", f"{host.address}/24", "dev", device)
        host.run("ip", "link", "set", device, "up")

    def start_ray(self, host, *options, env=None):
        role = [f"--address={self.address}"]
        if self._headless:
            self._headless = False
            role = ["--head", "--port=6379", f"--temp-dir={self.folder}/ray", f"--dashboard-host={host.address}"]
        ray = Path(sys.executable).with_name("ray")
        common = [f"--node-ip-address={host.address}", "--num-cpus=1", "--object-store-memory=100000000"]
        host.run(ray, "start", *role, *common, *options, env=env)

    def plug(self, host, state):
        self.launcher.run("ip", "link", "set", host.name, state)

    def sweep(self, log, *arguments, env=None):
        return Background(self.launcher.command(*SWEEP, *arguments), log, self.launcher.env | (env or {}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for host in [*self.hosts.values(), self.launcher]:
            host.close()
        shutil.rmtree(self.folder, ignore_errors=True)
