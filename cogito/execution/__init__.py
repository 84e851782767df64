"""Run jobs, on this machine or on a Dask cluster."""

from typing import Any, NamedTuple

from cogito.execution.executor import SILENCE_SECONDS, Echo, Executor, to_stderr

PRECISIONS: dict[str, Any] = {"float32": "float32", "bfloat16": "bfloat16"}
PRECISIONS |= {"fp32": "float32", "bf16": "bfloat16"}


class Machine(NamedTuple):
    """Where jobs run, as the user asked."""

    device: str | None = None
    workers: int | None = None
    cluster: str | None = None
    timeout: float = SILENCE_SECONDS
    precision: str | None = None

    def begun(self) -> "Machine":
        """With torch loading already, while the command loads the rest of cogito."""
        from cogito.execution.fork_server import ForkServer

        if self.cluster is None:
            ForkServer.running()
        return self

    def make_executor(self, echo: Echo = to_stderr) -> Executor:
        from cogito.specs.base import InputError, unknown

        if self.precision and self.precision.lower() not in PRECISIONS:
            raise InputError(f"--precision: {unknown('precision', self.precision, PRECISIONS)}")
        executor = self._executor(echo)
        executor.precision = PRECISIONS.get((self.precision or "").lower())
        return executor

    def _executor(self, echo: Echo) -> Executor:
        from cogito.execution.local import LocalExecutor
        from cogito.specs.base import InputError, needs_extra

        if self.cluster is None:
            return LocalExecutor(self.workers, self.timeout, echo)
        if self.workers:
            raise InputError("--workers: a cluster runs one trial on each worker. Remove it.")
        with needs_extra("--cluster", "cluster"):
            from cogito.execution.dask_client import DaskExecutor
        return DaskExecutor(self.cluster, self.timeout, echo)
