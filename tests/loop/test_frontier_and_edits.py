"""The archive, the brief's size, and an agent's edits and repairs."""

from pathlib import Path

import pytest

from cogito.config.load_design import load_design
from cogito.config.plugins import load_class
from cogito.config.yaml_loader import Document
from cogito.loop import resume, submission
from cogito.loop.proposers.brief import brief
from cogito.loop.proposers.external import ExternalProposer
from cogito.loop.proposers.search import AtRandom
from cogito.specs.base import InputError
from tests.kit import MICRO, cogito, micro_gate, write_files
from tests.loop.simulation import Pretend, journal, night, script

LAYER = "import rates\n\n\nclass Layer:\n    rate = rates.RATE\n    taps = 1\n    heads = 1\n"


@pytest.fixture
def searched():
    scores = {4: 0.99, 8: 0.85, 16: 0.85, 32: 0.5}
    workers = Pretend(lambda options, job: scores[options["writer.tokens_per_note"]])
    changes = ({"writer.tokens_per_note": n} for n in (4, 16, 32))
    night(workers, script(*changes), gate=micro_gate("one.yaml", 1))
    return resume.context(journal(), "", True)


def test_the_frontier_keeps_each_trade_off_and_parents_are_drawn_from_it(searched):
    assert [seen.number for seen in searched.frontier] == [2, 3]
    assert "3 joined, and displaced 1" in cogito("status").stdout
    *earlier, last = searched.history
    padded = (searched.evolve(history=(*earlier, last.evolve(number=n))) for n in range(5, 17))
    assert {AtRandom().propose(context).parent for context in padded} == {2, 3}


def test_the_brief_stays_within_its_size(searched):
    wordy = searched.history[3].evolve(
        hypothesis="h" * 2000, change={"a": "b" * 2000}, detail="d" * 9000, outcome="crashed"
    )
    history = (*searched.history, *(wordy.evolve(number=n) for n in range(5, 1001)))
    write_files(
        {
            "a.py": LAYER + "# padding\n" * 50_000,
            "rates.py": "",
            "a.yaml": "name: a\nmixer: a.py:Layer",
        }
    )
    best = searched.best.evolve(design=load_design("a.yaml"))
    text = brief(searched.evolve(history=history, best=best))
    assert 40_000 < len(text) < 75_000 and "Up to 150 steps" in text and "crashed: 970." in text


@pytest.fixture
def context():
    write_files({"a.py": LAYER, "rates.py": "RATE = 0.9\n", "a.yaml": "name: a\nmixer: a.py:Layer"})
    resume.store(journal(), resume.plan(load_design("a.yaml"), str(MICRO)))
    return resume.context(journal(), "", True)


def edit(context, file="rates.py", old="0.9", new="0.5"):
    document = Document("reply", {"edits": [{"file": file, "old": old, "new": new}]})
    return submission.proposal(document, Path("reply"), context, "agent")


def test_an_edit_changes_the_snapshot_alone_and_its_diff_is_stored(context):
    assert "rates.py:\n\n```python\nRATE = 0.9" in brief(context)
    stored = journal().add(journal().loops()[0], edit(context))
    assert load_class(stored.design.mixer).rate == 0.5 and "0.9" in Path("rates.py").read_text()
    assert stored.diff.endswith("-RATE = 0.9\n+RATE = 0.5")
    with pytest.raises(InputError, match="only with --allow-code"):
        edit(context.evolve(allow_code=False))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"file": "rate.py"}, "Did you mean 'rates.py'"),
        ({"old": "0.8"}, "occurs 0 times"),
        ({"file": "a.py", "old": "= 1"}, "occurs 2 times"),
        ({"new": "("}, "rates.py, line 1"),
    ],
)
def test_an_edit_that_does_not_apply_is_refused(context, given, message):
    with pytest.raises(InputError, match=message):
        edit(context, **given)


def test_a_crash_goes_back_to_its_proposer_once(context):
    class Agent(ExternalProposer):
        name = "agent"

        def ask(self, context, complaint):
            told.append(complaint)
            return edit(context, new=f"0.{len(told)}1")

    told, loop = [], journal().loops()[0]
    for _ in range(3):  # a new proposer each time, as after a restart
        stored = journal().add(loop, Agent().propose(resume.context(journal(), "", True)))
        journal().save(stored.evolve(outcome="crashed", detail="a.py, line 5: boom"))
    assert (told[0], told[2]) == ("", "")
    assert all(x in told[1] for x in ("Repair experiment 2", "line 5: boom", "RATE = 0.11"))
