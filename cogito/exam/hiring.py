"""Choose the workers: this machine's or a cluster's, and the hardware that they use."""

from cogito.exam.dispatch import require, run
from cogito.exam.pool import Pool
from cogito.exam.workers import Echo, Workers
from cogito.specs.base import InputError, needs_extra
from cogito.specs.exam import Request
from cogito.specs.jobs import SurveyJob
from cogito.specs.results import Hardware

# A trial is small if its parameters times the tokens of a batch are at most this.
SMALL_TRIAL = 2**37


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
    largest = max(size.parameters for size in request.sizes)
    hardware = hardware.suited(largest, pretrained=bool(request.design.backbone))
    trained = [level for level in map(request.gate.level, request.levels) if not level.weights_of]
    tokens = max(level.recipe.rows(level.length) * level.length for level in trained)
    branches = len({level.name for level in trained} - {level.start_from for level in trained})
    at_once = branches * len(request.arms) * len(request.seeds) * len(request.sizes)
    small = tokens * largest <= SMALL_TRIAL
    workers.use(hardware, small, at_once if alone else None)
    return hardware
