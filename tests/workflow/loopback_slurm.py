"""A real Slurm of two nodes on this one machine, without accounting, that listens on loopback alone."""

import ctypes
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.workflow.lab import need, wait_for

CONFIGURATION = Path("/etc/slurm/slurm.conf")
"""Snakemake's plug-in reads no other."""
NODES = ("n1", "n2")
PR_SET_CHILD_SUBREAPER = 36
SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={scratch}/munge.socket
StateSaveLocation={scratch}/state
SlurmdSpoolDir={scratch}/spool-%n
SlurmctldPidFile={scratch}/controller.pid
SlurmdPidFile={scratch}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=60
KillWait=2
PartitionName=main Nodes=ALL Default=YES State=UP
"""
NODE = "NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs=8 RealMemory=64000\n"


class Slurm:
    """Its daemons, by name, and what a test does to them."""

    def __init__(self):
        self.daemons = {}

    def start(self, name, *command):
        self.daemons[name] = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=_adopt_orphans
        )

    def ask(self, *command):
        return subprocess.run(command, capture_output=True, text=True).stdout

    def jobs(self, fields):
        """Some of `squeue`'s fields for each unfinished job."""
        return [line.split() for line in self.ask("squeue", "--noheader", f"--format={fields}").splitlines()]

    def listeners(self):
        """The addresses on which the daemons and their jobs listen."""
        addresses = set()
        for name in self.daemons:
            for process in self._processes(name):
                with suppress(psutil.NoSuchProcess):
                    addresses |= {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}
        return addresses

    def kill_node(self, name):
        """Cut a node's power, and spare the controller the minutes that it takes to notice."""
        self.kill(name)
        self.ask("scontrol", "update", f"NodeName={name}", "State=DOWN", "Reason=killed")

    def release(self, job):
        """Let a requeued job start at once, and not after two minutes."""

        def has_started():
            self.ask("scontrol", "update", f"JobId={job}", "StartTime=now")
            return [job, "RUNNING"] in self.jobs("%i %T")

        wait_for(has_started)

    def kill(self, name):
        """A daemon and all that it started. They are stopped first, so that none can fork, or report another's end."""
        stopped = set()
        while others := [process for process in self._processes(name) if process not in stopped]:
            for process in others:
                stopped.add(process)
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
        for process in stopped:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.daemons.pop(name).wait()

    def kill_all(self):
        for name in reversed(list(self.daemons)):
            self.kill(name)

    def _processes(self, name):
        daemon = psutil.Process(self.daemons[name].pid)
        return [daemon, *daemon.children(recursive=True)]


@contextmanager
def loopback_slurm():
    need(all(map(shutil.which, ("slurmctld", "slurmd", "munged", "sbatch"))), "Slurm is not installed")
    need(os.geteuid() == 0, "starting Slurm needs root")
    need(not CONFIGURATION.exists(), f"{CONFIGURATION} exists, and is not ours to replace")
    prefix = _loopback_prefix()

    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="slurm-"))
        Path(scratch).chmod(0o755)
        controller_port, *node_ports = _free_ports(1 + len(NODES))
        with CONFIGURATION.open("x") as file:
            cleanup.callback(CONFIGURATION.unlink)
            file.writelines(NODE.format(name=name, port=port) for name, port in zip(NODES, node_ports, strict=True))
            file.write(SETTINGS.format(scratch=scratch, port=controller_port))

        slurm = Slurm()
        cleanup.callback(slurm.kill_all)
        subprocess.run(["mungekey", "--create", f"--keyfile={scratch}/munge.key-file"], check=True)
        files = [f"--{name}={scratch}/munge.{name}" for name in ("key-file", "socket", "pid-file", "seed-file")]
        slurm.start("munge", "munged", "--foreground", "--force", *files)
        wait_for(Path(scratch, "munge.socket").exists)
        slurm.start("controller", *prefix, "slurmctld", "-D")
        for name in NODES:
            slurm.start(name, *prefix, "slurmd", "-D", "-N", name)
        wait_for(lambda: slurm.ask("sinfo", "--noheader", "--Node", "--format=%T").split() == ["idle"] * len(NODES))
        yield slurm


def _loopback_prefix():
    """Slurm listens on the address of the machine's name. If that is not on loopback, its daemons are told another."""
    with suppress(OSError):
        if socket.gethostbyname(socket.gethostname()).startswith("127."):
            return []
    prefix = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]
    need(subprocess.run([*prefix, "true"]).returncode == 0, "Slurm cannot be kept to loopback on this machine")
    return prefix


def _adopt_orphans():
    """Slurm detaches each job from its daemon. This keeps it among the daemon's descendants, where it can be found."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _free_ports(count):
    with ExitStack() as sockets:
        servers = [sockets.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]
