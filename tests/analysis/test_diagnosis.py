import pytest

from cogito.analysis.diagnosis import diagnose
from cogito.analysis.remedies import remedies
from cogito.config.load_design import load_design
from cogito.loop.ranking import provisional
from cogito.specs.results import Reach, Wiring
from tests.made import both, made_exam, only

WALL = only("lookup", accuracy=0.55, by_letter=[0.99] * 13 + [0.3] * 19)


def findings(change, **fields):
    return {finding.kind: finding.text for finding in diagnose(made_exam(change, **fields))}


def reaching(back):
    reach = Reach(probed=127, back=back, ahead=0, length=280, note=None, answer=())
    return Wiring(write=(), read=(), notebook={}, reach=reach)


def test_a_healthy_exam_has_no_findings():
    assert findings(only()) == {}


def test_a_wall_is_set_against_the_measured_reach():
    text = findings(WALL, wiring=reaching(16))["wall"]
    assert "Letters 1-13 are 99% right" in text and "key and 13 letters, so the wall" in text
    assert "does not explain it" in findings(WALL, wiring=reaching(64))["wall"]
    assert "No limit of reach" in findings(WALL, wiring=reaching(127))["wall"]


@pytest.mark.parametrize(
    "letters",
    [[0.55] * 32, [0.95 - 0.02 * n for n in range(32)], ([1.0] * 3 + [0.5]) * 6 + [0.5] * 8],
)
def test_a_low_sloping_or_ragged_profile_is_no_wall(letters):
    assert "wall" not in findings(only("lookup", accuracy=0.55, by_letter=letters))


@pytest.mark.parametrize(
    ("accuracy", "depths", "kinds"),
    [
        (0.6, [0.25, 0.3, 0.6, 0.9, 0.99], {"forgetting"}),
        (0.6, [0.62, 0.57, 0.6, 0.58, 0.63], {"dilution"}),
        (0.25, [0.25] * 5, {"collapse"}),
        (0.96, [0.96] * 5, set()),
    ],
)
def test_how_a_memory_fails_at_length(accuracy, depths, kinds):
    assert set(findings(only("long-x16", accuracy=accuracy, by_depth=depths))) == kinds


@pytest.mark.parametrize(
    ("curve", "kinds"),
    [
        ({100: 0.25, 700: 0.27}, {"no takeoff"}),
        ({100: 0.25, 600: 0.26, 700: 0.9}, {"late takeoff"}),
        ({600: 0.9}, set()),
        ({100: 0.25, 200: 0.9, 700: 0.9}, set()),
    ],
)
def test_takeoff(curve, kinds):
    assert set(findings(only("lookup", curve=curve))) == kinds


def test_a_partial_score_that_length_or_size_does_not_move():
    short = only("lookup", accuracy=0.55)
    assert "lookup, long alike" in findings(both(short, only("long", accuracy=0.56)))["same score"]
    assert "same score" not in findings(both(short, only("long", accuracy=0.45)))
    assert "same score" in findings(only("keyed", accuracy=0.75), sizes=("tiny", "5m"))
    assert "same score" not in findings(only("keyed", accuracy=0.75))


def test_the_bits_that_compression_costs():
    costly = both(only("long", bits=50), only("long", "uncompressed", bits=63))
    assert "costs 13.0 bits" in findings(costly)["compression"]
    assert "compression" not in findings(only("long", "uncompressed", bits=50))


def test_a_finding_states_no_cause_that_was_not_shown():
    sinking = {"accuracy": 0.6, "by_depth": [0.6] * 5}
    fixed = findings(only("long-x16", **sinking, cost={"bytes_per_token": 0}))
    assert list(fixed) == ["decline"] and not {"slots", "top-k"} & set(fixed["decline"].split())
    assert "would show whether" in findings(only("long-x16", **sinking))["dilution"]
    tilted = findings(only("long-x16", accuracy=0.6, by_depth=[0.25, 0.3, 0.6, 0.9, 0.99]))
    assert "by content" not in tilted["forgetting"]  # since it reads by content already
    seen = provisional(made_exam(only("copy", accuracy=0.25), stream="selection"), None)
    steps = [x for x in remedies(load_design("cells"), seen) if "step_scale" in x.changes]
    assert [x.changes["step_scale"] for x in steps] == [3, 9, 1 / 3, 1 / 9]
    assert all("may be" in x.hypothesis for x in steps)
