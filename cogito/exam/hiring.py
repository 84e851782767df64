"""Choose the workers: this machine's, or a cluster's."""

from cogito.exam.pool import Pool
from cogito.exam.workers import Echo, Workers
from cogito.specs.base import InputError, needs_extra


def hire(count: int | None, silence: float, cluster: str | None, echo: Echo) -> Workers:
    if cluster is None:
        return Pool(count, silence, echo)
    if count:
        raise InputError("--workers: a cluster runs one trial on each of its workers. Remove it.")
    with needs_extra("--cluster", "cluster"):
        from cogito.exam.cluster import Cluster
    return Cluster(cluster, silence, echo)
