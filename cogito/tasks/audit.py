"""Run a level's oracle and shortcuts, and derive its floor and pass line."""

import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np

from cogito.config.tracebacks import blame
from cogito.specs.base import InputError
from cogito.specs.gate import AUDIT, Gate, Level, Rules
from cogito.specs.results import Audit
from cogito.stats import standard_error
from cogito.tasks.repeats import run_hashes
from cogito.tasks.task import Batch, Stream

AUDIT_TOKENS = 2**22
RUNNING_TOKENS = 2**16  # each of which is a label
FEWEST_BOOKS, MOST_BOOKS = 16, 4096
# A shortcut sets the floor once it is this many standard errors above chance.
CLEAR_OF_CHANCE = 3
ORACLE = ""


def audit_levels(gate: Gate, levels: Sequence[Level]) -> dict[str, Audit]:
    audits = {}
    for level in levels:
        try:
            with redirect_stdout(sys.stderr):
                audits[level.name] = audit(level, gate.rules)
        except (Exception, SystemExit) as error:
            problem = error if isinstance(error, InputError) else blame(error)
            raise InputError(f"gate {gate.name}, level {level.name}: {problem}") from None
    return audits


def audit(level: Level, rules: Rules) -> Audit:
    stream = Stream(level.task, AUDIT, seed=0)
    task = stream.task
    tokens = RUNNING_TOKENS if task.running else AUDIT_TOKENS
    books = min(max(tokens // level.length, FEWEST_BOOKS), MOST_BOOKS)
    marks = defaultdict(list)
    for batch in stream.blocks(books, level.length):
        _check_shapes(batch, level.length, level.vocabulary)
        guesses = task.shortcuts(batch.books, batch.questions)
        for name, guess in {ORACLE: task.oracle(batch.books, batch.questions), **guesses}.items():
            if batch.positions is not None:
                guess = np.broadcast_to(guess, batch.questions.shape)
                guess = np.take_along_axis(guess, batch.positions, axis=2)
            marks[name].append(guess == batch.answers)
    right = {name: np.concatenate(parts) for name, parts in marks.items()}
    oracle = right.pop(ORACLE)

    floor, floor_by, exact = task.chance, "chance", 0.0
    for name, letters in right.items():
        by_book = letters.mean(axis=(1, 2))
        noise = CLEAR_OF_CHANCE * standard_error(by_book)
        if by_book.mean() > task.chance + noise:
            exact = max(exact, float(letters.all(axis=2).mean()))
            if by_book.mean() > floor:
                floor, floor_by = float(by_book.mean()), name

    if _quoted(batch):
        exact = max(exact, 1 / (batch.books.shape[1] - batch.answers.shape[2] + 1))  # any one place

    faults = []
    if not oracle.all():
        faults.append(f"the oracle gets only {oracle.mean():.2%} of the letters right")
    if floor > rules.highest_floor:
        faults.append(
            f"{floor_by} scores {floor:.0%}, above the limit of {rules.highest_floor:.0%}"
        )
    pass_line = floor + rules.gap_to_close * (1 - floor)
    return Audit(
        books=books,
        chance=task.chance,
        oracle=float(oracle.mean()),
        shortcuts={name: float(letters.mean()) for name, letters in right.items()},
        floor=floor,
        floor_by=floor_by,
        # A shortcut that is wholly right once in n has only to learn which of n guesses holds.
        floor_bits=max(0, task.prize_bits + math.log2(exact)) if exact and not task.running else 0,
        pass_line=pass_line,
        guessed=(floor + pass_line) / 2 if task.predictable else None,
        question_tokens=batch.questions.shape[2],
        letters=oracle[0].size,
        questions=oracle.shape[1],
        faults=tuple(faults),
        # An annotation of a user's own may or may not hold tokens, so such a task is left alone.
        relabels=task.relabelled
        and not (level.task.code.main and batch.annotations.keys() - {"trace"}),
    )


def _quoted(batch: Batch) -> bool:
    """Does every answer stand in its book, letter for letter?"""
    letters = batch.answers.shape[2]
    if batch.books.shape[1] < letters:
        return False
    return all(
        np.isin(run_hashes(answers, letters), run_hashes(book, letters)).all()
        for book, answers in zip(batch.books, batch.answers, strict=True)
    )


def _check_shapes(batch: Batch, length: int, vocabulary: int) -> None:
    if batch.positions is not None:
        length -= batch.questions.shape[-1]
    if batch.books.ndim != 2 or batch.books.shape[1] != length:
        raise InputError(f"books must be (books, {length}), not {batch.books.shape}.")
    rows = (len(batch.books), *batch.depths.shape[1:])
    if any(x.ndim != 3 or x.shape[:2] != rows for x in (batch.questions, batch.answers)):
        raise InputError(
            "questions and answers must be (books, questions, tokens), "
            "and depths (books, questions)."
        )
    for tokens in (batch.books, batch.questions, batch.answers):
        if ((tokens < 0) | (tokens >= vocabulary)).any():
            raise InputError(f"tokens must be from 0 to {vocabulary - 1}. Raise `vocabulary`.")
