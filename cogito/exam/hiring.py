"""Choose the workers: this machine's or a cluster's, and the hardware that they use."""

from cogito.exam.dispatch import require, run
from cogito.exam.pool import Pool
from cogito.exam.workers import Echo, Workers
from cogito.specs.base import InputError, needs_extra
from cogito.specs.exam import Request
from cogito.specs.jobs import SurveyJob
from cogito.specs.results import Hardware


def hire(count: int | None, silence: float, cluster: str | None, echo: Echo) -> Workers:
    if cluster is None:
        return Pool(count, silence, echo)
    if count:
        raise InputError("--workers: a cluster runs one trial on each of its workers. Remove it.")
    with needs_extra("--cluster", "cluster"):
        from cogito.exam.cluster import Cluster
    return Cluster(cluster, silence, echo)


def find_hardware(
    workers: Workers, device: str | None, request: Request, alone: bool = True
) -> Hardware:
    """`alone` says that the workers will run no other exam beside this one."""
    [hardware] = run(workers, require([SurveyJob(device=device)]))
    trained = [level for level in map(request.gate.level, request.levels) if not level.weights_of]
    branches = len({level.name for level in trained} - {level.start_from for level in trained})
    at_once = branches * len(request.arms) * len(request.seeds) * len(request.sizes)
    workers.use(hardware, at_once if alone else None)
    return request.suited(hardware)
