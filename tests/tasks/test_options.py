"""No option of a task is accepted and then ignored."""

from typing import Literal, get_args, get_origin

import pytest

from cogito.config.plugins import load_class
from cogito.config.registry import REGISTRY
from cogito.specs.base import fingerprint
from cogito.specs.code import Code
from cogito.tasks.ingest import prepare
from cogito.tasks.task import Random
from tests.kit import corpus_file

OTHER = {"fewest": 1, "sentence": "So {name} said {value}.", "key_letters": 4, "characters": 2}
OTHER |= {"near_misses": 1, "keys": 3, "written": 0.5}
GIVEN = {"hops": {"letters": 4}, "chain": {"key_letters": 3}, "accumulator": {"statements": 24}}
GIVEN |= {name: {"statements": 24} for name in ("arithmetic", "substitution", "constraints")}


def other(key, field, value):
    if get_origin(field.annotation) is Literal:
        return next((x for x in get_args(field.annotation) if x != value), None)
    return OTHER.get(key) or (not value if isinstance(value, bool) else value + 1)


@pytest.mark.parametrize("name", REGISTRY["task"])
def test_each_option_changes_the_books(name):
    cls = load_class(Code(kind="task", name=name))
    given = GIVEN.get(name, {}) | (
        {"corpus": prepare([corpus_file()], None)} if cls.reads_corpus else {}
    )

    def books(**changes):
        batch = cls(**given | changes).generate(Random(0), 8, 256)
        parts = (batch.books, batch.questions, batch.answers, *batch.traces.values())
        return fingerprint([x.tolist() for x in parts])

    for key, field in cls.model_fields.items():
        if key != "corpus" and (value := other(key, field, getattr(cls(**given), key))) is not None:
            assert books(**{key: value}) != books(), key
