"""Gates that ask for a win over a baseline, where a plain transformer is expected to fail."""

from pathlib import Path

import pytest

from cogito.analysis.diagnosis import diagnose
from cogito.config.catalog import shipped
from cogito.specs.base import InputError
from cogito.specs.results import Contrast
from cogito.tasks.load_gate import load_gate
from tests.made import both, made_exam, only


def zeroed(accuracy):
    losses = dict.fromkeys(("loss", "added_loss", "added_loss_margin"), 0)
    return Contrast(accuracy=accuracy, interval=(0, 1), by_book=[accuracy] * 64, **losses)


def sat(*changes):
    change = both(only(arm="no-memory", accuracy=0.0), only(arm="full-attention", accuracy=0.3))
    for more in (only("mod7", arm="full-attention", accuracy=0.99), *changes):
        change = both(change, more)
    return made_exam(change, gate="state")


@pytest.mark.parametrize(
    ("changes", "name", "reason"),
    [
        ([], "scale up", "It leads full-attention by +61.3"),
        ([only(arm="written-state", accuracy=0.3)], "scale up", "It leads"),
        ([only(arm="full-attention", accuracy=0.98)], "inconclusive", "no room for a lead"),
        ([only(arm="full-attention", accuracy=0.96)], "scale up", "It leads"),
        ([only(accuracy=0.9), only(arm="full-attention", accuracy=0.9)], "promising", "no paired"),
        ([only("mod7", arm="full-attention", accuracy=0.3)], "inconclusive", "shows nothing"),
        ([only(ablated=zeroed(0.99))], "promising", "not owed to its mechanism"),
        ([only(ablated=zeroed(0.5))], "scale up", "It leads"),
        ([only("mod7", accuracy=0.3)], "not ready", "mod7 is failed"),
        ([only("s5-x16", accuracy=0.3)], "promising", "s5-x16 is failed"),
        ([only("s5-x64", accuracy=0.3), only("mod97", accuracy=0.1)], "scale up", "It leads"),
        (
            [only("s5", accuracy=0.3), only("s5", arm="written-state", accuracy=0.3)],
            "inconclusive",
            "s5 does not count",
        ),
        ([only("s5", arm="full-attention", drop=True)], "inconclusive", "not run"),
        ([only("s5", arm="full-attention", outcome="diverged")], "inconclusive", "be paired"),
        ([only("mod37", arm="no-memory", accuracy=0.2)], "invalid", "mod37 leaks"),
    ],
)
def test_a_level_counts_if_any_arm_passes_and_the_baseline_must_be_beaten(changes, name, reason):
    verdict = sat(*changes).verdict
    assert verdict.name == name and reason in " ".join(verdict.reasons)


def test_a_gap_to_the_parallel_score_and_a_drift_are_diagnosed():
    fading = [1.0] * 60 + [0.1] * 67
    exam = sat(
        only("mod7", accuracy=0.55, parallel=0.99), only("s5-x16", accuracy=0.5, by_letter=fading)
    )
    found = {(finding.kind, finding.level): finding.text for finding in diagnose(exam)}
    assert "99% in the parallel passes" in found["training gap", "mod7"]
    assert "position 61" in found["drift", "s5-x16"]
    assert diagnose(sat(only("mod7", parallel=0.99))) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  uncompressed: null", "  uncompresed: null", "Did you mean 'uncompressed'"),
        ("no-memory: current-token", "no-memory: null", "the gate's rules need it"),
        ("cost_limit: null", "cost_limit: 0.5", "controls.uncompressed: the gate's rules need"),
        ("baseline: full-attention", "baseline: no-memory", "rules.baseline: unknown control"),
    ],
)
def test_bad_controls_are_refused(old, new, message):
    Path("g.yaml").write_text(shipped("gate")["state"].read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_gate("g.yaml")
