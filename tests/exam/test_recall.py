"""The candidate against baselines with as much state. States are real, and scores made up."""

import hashlib
from pathlib import Path

import pytest
import yaml

from cogito.config.catalog import shipped
from cogito.config.versions import job_fingerprint
from cogito.specs.jobs import Failure, ScoreJob, TrainJob
from cogito.specs.results import Fit, Load, Score, Trial
from tests import kit
from tests.kit import MICRO, cogito, inline, write_yaml
from tests.made import made_cost, made_exam, made_figures, only

HALVES = {"gla": 32, "deltanet": 64}  # the length at which a state of 32 quotes half
MEASURED = {}


@pytest.fixture
def sit(monkeypatch):
    gate = yaml.safe_load(shipped("gate")["recall"].read_text())
    gate |= {"sizes": yaml.safe_load(MICRO.read_text())["sizes"], "baselines": [*HALVES]}
    gate["levels"] = [x for x in gate["levels"] if x["name"] in ("pairs", "quote", "latest")]
    gate["levels"][1]["capacity"], real = 256, kit.perform

    def run(half, skill=0.8, state=32, status=0, design="retnet", more=(), **cost):
        def perform(job, context):
            if isinstance(job, TrainJob):
                run.trained.append(
                    (job.design.name, job.design.options.get("state_size"), job.length)
                )
                weights, fit = (
                    job_fingerprint(job).encode(),
                    Fit(shape=job.size.shape(8), parameters=36000),
                )
                digest = hashlib.sha256(weights).hexdigest()
                return Trial(outcome="finished", fit=fit, weights=digest), weights
            if not isinstance(job, ScoreJob):
                key = job.handler, job.model_dump_json()
                return MEASURED.get(key) or MEASURED.setdefault(key, real(job, context))
            name, loads = job.design.name, []
            own = half(job.seed) if name == design else HALVES.get(name, 999)
            if isinstance(own, Failure):
                return own
            own *= job.design.options.get("state_size", 32) / 32 if name in HALVES else 1
            for n in (16, 32, 64, 128, 256) if job.capacity else ():
                share = 1 / (1 + (n / own) ** 3)
                fixed = {"books": 8, "interval": (0, 1), "exact": 0, "notebook_bytes": 1}
                loads.append(
                    Load(length=n, bits=4 * n, accuracy=share, by_book=[share] * 8, **fixed)
                )
                if share < job.capacity[1]:
                    break
            score = 0.99 if job.length == 16 else skill if name == design else 0.8
            figures = made_figures(1 / 16 if name == "no-memory" else score)
            return Score(
                outcome="finished", figures=figures, cost=made_cost(1, 1, 1, **cost), loads=loads
            )

        run.trained = []
        monkeypatch.setattr(kit, "perform", perform)
        words = ["--set", f"state_size={state}"] * bool(state)
        return inline(
            "exam", design, *words, *more, "--gate", write_yaml("g.yaml", gate), status=status
        )

    return run


def test_a_lead_on_two_seeds_earns_scale_up_and_baselines_train_once(sit):
    exam = sit(lambda seed: 90)
    assert (exam["verdict"], exam["seeds"]) == ("scale up", [0, 1])
    points = {point["arm"]: point for point in exam["frontier"]}
    assert set(points) == {"candidate", "gla@32", "deltanet@32", "deltanet@16", "deltanet@8"}
    assert points["deltanet@32"]["best"] and 128 < points["deltanet@32"]["bits"] < 256
    assert points["deltanet@16"]["state_bytes"] < points["candidate"]["state_bytes"]
    assert ("gla", 32, 64) not in sit.trained and ("deltanet", 32, 64) in sit.trained
    assert "deltanet@32 (best)" in cogito("show", "last").stdout
    cogito("report", "last", "-o", "r.html")
    assert "The frontier" in Path("r.html").read_text()
    cogito("export", "-o", "all.jsonl")
    cogito("import", "all.jsonl", "--db", "other.db")
    assert inline("show", "last", "--db", "other.db")["frontier"] == exam["frontier"]

    smaller = sit(lambda seed: 90, state=24)
    assert {name for name, *_ in sit.trained} == {"retnet"} and smaller["verdict"] == "scale up"
    assert "deltanet@64 is the best" in sit(lambda seed: 90, state=36)["reasons"][0]


@pytest.mark.parametrize(
    ("given", "verdict", "reason"),
    [
        ({"half": lambda seed: 64.5}, "promising", "no paired lead"),
        ({"half": lambda seed: 30}, "promising", "fails sooner"),
        ({"half": lambda seed: 60 if seed else 90}, "promising", "On seed 1"),
        ({"skill": 0.74}, "promising", "6.0 points below deltanet@32"),
        ({"holds_book": True}, "promising", "raw tokens"),
        ({"more": ["--level", "pairs"]}, "inconclusive", "Not every baseline"),
        ({"more": ["--level", "pairs", "--level", "quote"]}, "inconclusive", "latest was not"),
    ],
)
def test_anything_less_does_not(sit, given, verdict, reason):
    exam = sit(**{"half": lambda seed: 90} | given)
    assert exam["verdict"] == verdict and reason in exam["reasons"][0]


def test_a_notebook_that_grows_or_that_no_baseline_can_match_is_refused(sit):
    assert "still grows at 256" in sit(None, design="cells", state=None, status=2)
    assert not Path("runs.db").exists()
    assert "no baseline has as many" in sit(None, design="sliding-window", state=256, status=2)


def test_on_quick_a_fixed_state_that_cannot_quote_is_sent_to_recall():
    fixed = only("quote", accuracy=0.3, cost={"bytes_per_token": 0})
    assert "--gate recall" in made_exam(fixed).verdict.next_step
    assert "recall" not in made_exam(only("quote", accuracy=0.3)).verdict.next_step
