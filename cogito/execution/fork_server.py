"""One process loads torch, and each worker is a fork of it.

The standard library's fork server would run the user's script again in every worker. This one
loads only libraries, so a worker reads cogito's own code from the disk as it starts.
"""

import atexit
import contextlib
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from cogito.config.children import child_environment, python_module

LIBRARIES = ("torch", "torch.utils.flop_counter", "safetensors.torch", "pydantic.main", "yaml")
WORKER = "cogito.trial.worker"


class ForkServer:
    _current: "ForkServer | None" = None

    @classmethod
    def running(cls) -> "ForkServer":
        """The one for this folder and environment. It is started if need be, and not waited for."""
        setting, old = (Path.cwd(), child_environment()), cls._current
        if old and old.setting == setting and old.process.poll() is None:
            return old
        if old:
            old.socket.close()  # so it ends once its workers have
            threading.Thread(target=old.process.wait, daemon=True).start()
        cls._current = cls(setting)
        return cls._current

    def __init__(self, setting: tuple[Path, dict[str, str]]) -> None:
        self.setting, (self.socket, theirs) = setting, socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                python_module(__name__),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=setting[1],
                start_new_session=True,  # Ctrl-C goes to the coordinator alone
            )
        atexit.register(self._stop)

    def _stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.socket.close()


class Fork:
    """A worker, in a session of its own. It writes its stack to the file `stacks`."""

    def __init__(self, stacks: int) -> None:
        (its_in, own_in), out, errors, status = (os.pipe() for _ in range(4))
        theirs = [its_in, out[1], errors[1], status[1]]
        socket.send_fds(ForkServer.running().socket, [b"."], [*theirs, stacks])
        for descriptor in theirs:
            os.close(descriptor)
        self.stdin = os.fdopen(own_in, "wb")
        self.stdout, self.stderr = (os.fdopen(pipe[0], "rb") for pipe in (out, errors))
        self.pid: int | None = None  # until it has started
        self.code: int | None = None  # until it has ended
        self._watcher = threading.Thread(target=self._watch, args=(status[0],), daemon=True)
        self._watcher.start()

    def _watch(self, status: int) -> None:
        with os.fdopen(status) as lines:
            self.pid = int(lines.readline() or 0) or None
            self.code = int(lines.readline() or -signal.SIGKILL)  # as the server then was

    def wait(self) -> int:
        self._watcher.join()
        return self.code or 0

    def send_signal(self, number: int) -> None:
        if self.pid and self.code is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self) -> None:
        """With whatever it has started. One that is yet to start ends when its input is closed."""
        if self.pid:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # it has ended already
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()


def _become_worker(pipes: list[int], status: int, stacks: int, others: list[int]) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        os.write(status, f"{os.getpid()}\n".encode())
        for standard, pipe in enumerate(pipes):
            os.dup2(pipe, standard)
        for descriptor in (*pipes, status, *others):
            os.close(descriptor)
        import_module(WORKER).main(stacks)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    os._exit(1)


def serve() -> None:
    gc.disable()
    with contextlib.suppress(Exception):  # a worker meets the same error, and can report it
        # Elsewhere, a library may start threads of the system's that a fork does not survive.
        for name in LIBRARIES if sys.platform == "linux" else ():
            import_module(name)
    gc.freeze()  # so that no collection walks through all of torch, or copies its pages
    gc.enable()
    requests, statuses = socket.socket(fileno=os.dup(0)), dict[int, int]()

    def reap(*_: object) -> None:
        while statuses and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with contextlib.suppress(OSError), os.fdopen(statuses.pop(ended[0]), "w") as status:
                print(os.waitstatus_to_exitcode(ended[1]), file=status)

    signal.signal(signal.SIGCHLD, reap)
    while descriptors := socket.recv_fds(requests, 1, 5)[1]:
        *pipes, status, stacks = descriptors
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if not (pid := os.fork()):
            _become_worker(pipes, status, stacks, [requests.detach(), *statuses.values()])
        statuses[pid] = status
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        for descriptor in (*pipes, stacks):
            os.close(descriptor)
    while statuses:
        time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    serve()
