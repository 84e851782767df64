"""Run jobs, on this machine or on a Dask cluster."""

from typing import NamedTuple

from cogito.execution.executor import SILENCE_SECONDS, Echo, Executor, to_stderr


class Machine(NamedTuple):
    """Where jobs run, as the user asked."""

    device: str | None = None
    workers: int | None = None
    cluster: str | None = None
    timeout: float = SILENCE_SECONDS

    def begun(self) -> "Machine":
        """With torch loading already, while the command loads the rest of cogito."""
        from cogito.execution.fork_server import ForkServer

        if self.cluster is None:
            ForkServer.running()
        return self

    def make_executor(self, echo: Echo = to_stderr) -> Executor:
        from cogito.execution.local import LocalExecutor
        from cogito.specs.base import InputError, needs_extra

        if self.cluster is None:
            return LocalExecutor(self.workers, self.timeout, echo)
        if self.workers:
            raise InputError("--workers: a cluster runs one trial on each worker. Remove it.")
        with needs_extra("--cluster", "cluster"):
            from cogito.execution.dask_client import DaskExecutor
        return DaskExecutor(self.cluster, self.timeout, echo)
