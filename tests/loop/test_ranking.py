"""When one design is better than another, and what is said to have changed."""

from pathlib import Path

import pytest

from cogito.config.load_design import load_design
from cogito.config.overrides import difference
from cogito.loop.ranking import advantage
from tests.kit import write_files
from tests.made import both, made_exam, only

REREADS = only(cost={"size": 1, "holds_book": True})


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (only("long-x16", accuracy=0.7), only("long-x16", accuracy=0.79), "verdict is higher"),
        (REREADS, only(accuracy=0.95), "verdict is higher"),
        (only(accuracy=0.9), REREADS, None),
        (only(accuracy=0.9), only(), "leads by +9.0"),
        (only(accuracy=0.98), only(), None),
        (only(accuracy=0.9), only(cost={"size": 21}), None),
        (only(), only(accuracy=0.98, cost={"size": 10}), "50% of the bytes"),
        (only(), only(accuracy=0.95, cost={"size": 10}), None),
        (only("keyed", accuracy=0.5), only("keyed", accuracy=0.8), "leads by +10.0"),
        (
            only("keyed", accuracy=0.5),
            both(only("keyed", accuracy=0.8), only("long", accuracy=0.7)),
            None,
        ),
        (only("copy", accuracy=0.3), only(outcome="unsound"), None),
    ],
)
def test_advantage(old, new, why):
    found = advantage(made_exam(old), made_exam(new))
    assert found is None if why is None else why in found


@pytest.mark.parametrize(
    ("child", "overrides", "change"),
    [
        ("cells", ["name=other"], {}),
        ("cells", ["writer.heads=4", "step_scale=2"], {"writer.heads": 4, "step_scale": 2}),
        ("cells-topk", [], {"read.kind": "top-k"}),
        ("cells-topk", ["read.slots=8"], {"read.kind": "top-k", "read.slots": 8}),
        ("uncompressed", [], {"writer.kind": "tokens"}),
        ("full-attention", [], {"student": "full-attention"}),
        ("mamba2", [], {"student": "mamba2"}),
    ],
)
def test_difference(child, overrides, change):
    assert difference(load_design("cells"), load_design(child, overrides)) == change


def test_an_edit_is_a_change_beside_the_options():
    write_files({"d.yaml": "name: d\nmixer: a.py:A", "a.py": "import b", "b.py": "X = 1\nY = 1\n"})
    parent = load_design("d.yaml", ["gone=1"])
    Path("b.py").write_text("X = 2\nY = 1\n")
    change = difference(parent, load_design("d.yaml", ["k=3"]))
    assert change == {"b.py": "`X = 2`", "k": 3, "gone": None}
