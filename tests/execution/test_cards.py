"""Workers and their cards, with no process started."""

from unittest.mock import Mock

import pytest

from cogito.execution import cards, dask_worker, local
from cogito.execution.scheduler import gather, run
from cogito.specs.jobs import Failure, FitJob
from cogito.specs.results import Hardware
from tests.kit import Inline, train_job

TWO = Hardware(devices=["cuda:0", "cuda:1"], name="a", precision="float32", torch="2")
BUSY = Failure(outcome="worker lost", detail="busy", cause="card")


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(local, "cores", lambda: 8)
    monkeypatch.setattr(local, "Fork", Mock())
    for relay in ("_send", "_receive", "_echo"):
        monkeypatch.setattr(local._Worker, relay, lambda *_: None)
    with local.LocalExecutor() as pool:
        pool.use(TWO, None)
        yield pool


def fill(pool, large=False):
    """The workers that were given a job."""
    idle = [worker for worker in pool._workers if worker.key is not None]
    while sum(worker.key is not None for worker in pool._workers) < 8 and pool.has_room(large):
        pool.submit("job", None, None, None, large)
    return [worker for worker in pool._workers if worker.key is not None and worker not in idle]


def end(pool, workers, news="a result"):
    return [x for worker in workers for _, x in pool._handle(worker, news)]


def test_small_jobs_share_a_card_and_a_large_one_has_its_own(pool):
    assert (pool.at_once(large=False), pool.at_once(large=True)) == (8, 2)
    pool.submit("large", None, None, None, large=True)
    assert [worker.device for worker in fill(pool)] == ["cuda:1"] * 4


def test_a_worker_never_moves_to_another_card(pool):
    homes = {worker: worker.device for worker in fill(pool)}
    for card in ("cuda:1", "cuda:0"):
        end(pool, [worker for worker in homes if homes[worker] == card])
    assert {worker: worker.device for worker in fill(pool)} == homes


def test_a_card_that_fails_rests_while_the_others_go_on(pool, monkeypatch):
    first, second = fill(pool, large=True)
    assert "no job for 60 s" in end(pool, [first], BUSY)[0].detail
    end(pool, [second])
    assert {worker.device for worker in fill(pool)} == {"cuda:1"}
    later = cards.time.monotonic() + 61
    monkeypatch.setattr(cards, "time", Mock(monotonic=lambda: later))
    [again] = fill(pool, large=True)
    assert again.device == "cuda:0" and "120 s" in end(pool, [again], BUSY)[0].detail


def test_a_card_in_exclusive_mode_keeps_its_one_worker(pool):
    holder, *others = (worker for worker in fill(pool) if worker.device == "cuda:0")
    end(pool, others, BUSY)
    assert not fill(pool)
    end(pool, [holder])
    assert fill(pool) == [holder]


def test_the_worker_that_surveyed_the_cards_is_retired(pool):
    surveyor = fill(pool)[0]
    end(pool, [surveyor], TWO)
    assert surveyor not in pool._workers


def test_a_job_outlasts_bad_cards_and_goes_on_without_graphs_once_they_fail():
    news, graphs = [*[BUSY] * 5, BUSY.evolve(cause="graph"), "done"], []

    class Troubled(Inline):
        def poll(self):
            key, (job, _) = self.waiting.popitem()
            graphs.append(job.graphs)
            yield key, news.pop(0)

    job = train_job("cells")
    assert run(Troubled(), gather([FitJob(design=job.design, size=job.size, vocabulary=8)])) == [
        "done"
    ]
    assert graphs == [True] * 6 + [False]


def test_a_cluster_worker_surveys_again_after_a_failure(monkeypatch):
    monkeypatch.setattr(dask_worker, "_surveys", {})
    monkeypatch.setattr(dask_worker, "run", Mock(side_effect=[[BUSY], [TWO]]))
    assert [dask_worker._survey("cuda") for _ in range(3)] == [BUSY, TWO, TWO]
