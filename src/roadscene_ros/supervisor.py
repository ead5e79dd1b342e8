"""Running the nodes as child processes, without `ros2 launch`."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from roadscene.errors import RoadsceneError
from roadscene_ros.session import require_ros
from roadscene_ros.stack import BAD_SETTINGS, ENVIRONMENT, RESPAWN_SECONDS, NodeSpec

log = logging.getLogger("roadscene")
_STOP_SECONDS = 10


class Supervisor:
    def __init__(self, specs: list[NodeSpec], folder: Path) -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._commands = {}
        for spec in specs:
            (file := folder / f"{spec.executable}.yaml").write_text(
                yaml.safe_dump({"/**": {"ros__parameters": spec.parameters}})
            )
            arguments = ["--ros-args", "-r", f"__ns:={spec.namespace}", "--params-file", str(file)]
            self._commands[spec.executable] = [sys.executable, "-m", spec.executable, *spec.arguments, *arguments]

    def start(self) -> None:
        for name in self._commands:
            self._start(name)

    def _start(self, name: str) -> None:
        self.processes[name] = subprocess.Popen(self._commands[name], env=ENVIRONMENT | os.environ)

    def check(self, restart: bool) -> None:
        """Restart the nodes that have died, or raise an error for the first."""
        for name, process in self.processes.items():
            if (status := process.poll()) is None:
                continue
            if status == BAD_SETTINGS or not restart:
                raise RoadsceneError(f"{name} stopped with status {status}; its own message is above")
            log.warning("%s stopped with status %d, and is restarted.", name, status)
            time.sleep(RESPAWN_SECONDS)
            self._start(name)

    def stop(self) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGTERM)
        for process in self.processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()
            process.wait()


@contextmanager
def running(specs: list[NodeSpec]) -> Iterator[Supervisor]:
    require_ros()
    with tempfile.TemporaryDirectory() as folder:
        supervisor = Supervisor(specs, Path(folder))
        try:
            supervisor.start()
            yield supervisor
        finally:
            supervisor.stop()


def keep_running(specs: list[NodeSpec]) -> None:
    """Return on Ctrl-C."""
    with suppress(KeyboardInterrupt), running(specs) as supervisor:
        while True:
            time.sleep(0.2)
            supervisor.check(restart=True)
