import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cogito.tasks import skills
from cogito.tasks.task import Random

few = st.integers(2, 6)
SKILLS = st.one_of(
    st.builds(skills.NoisyRecall, keys=st.integers(2, 16)),
    st.builds(skills.LatestValue, keys=few, values=few),
    st.builds(skills.SeveralValues, keys=few, values=few),
    st.builds(skills.FuzzyRecall, longest=few, questions=few),
    st.builds(skills.SelectiveCopy, letters=few),
    st.builds(skills.Counting, lead=st.integers(1, 4)),
)


@given(SKILLS, st.integers(0, 70), st.integers(0, 2**32 - 1))
def test_the_oracle_is_right_at_any_length(task, spare, seed):
    batch = task.generate(Random(seed), 8, task.shortest + spare)
    assert batch.books.shape == (8, task.shortest + spare)
    assert (task.oracle(batch.books, batch.questions) == batch.answers).all()


@given(SKILLS)
def test_no_fixed_answer_beats_chance(task):
    answers = task.generate(Random(0), 256, task.whole + 40).answers[:, 0]
    best = np.mean([np.bincount(letters).max() for letters in answers.T]) / len(answers)
    assert best < task.chance + 0.1


def test_the_commonest_symbol_leads_by_enough():
    books = skills.Counting(lead=3).generate(Random(0), 500, 63).books
    counts = np.sort((books[..., None] == np.arange(32)).sum(axis=1).reshape(-1, 16))
    assert (counts[:, -1] - counts[:, -2]).min() >= 3
