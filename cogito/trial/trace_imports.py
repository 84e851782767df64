"""`trace_imports LOG` runs a user's design or task once, and lists the files that it imports."""

import json
import pickle
import sys
from pathlib import Path

import torch

from cogito.config.plugins import pinned
from cogito.specs.gate import AUDIT, TaskSpec
from cogito.specs.size import SIZES, Size
from cogito.tasks.task import Stream
from cogito.trial.build import build

VOCABULARY, TOKENS = 8, 64


def main() -> None:
    code, user = pickle.load(sys.stdin.buffer)
    with (
        Path(sys.argv[1]).open("w", buffering=1, encoding="utf-8") as log,
        pinned([code], lambda *found: print(json.dumps(found), file=log)),
    ):
        if isinstance(user, TaskSpec):
            stream = Stream(user, AUDIT, 0)
            batch = stream.batch(0, 2, stream.task.whole)
            stream.task.oracle(batch.books, batch.questions)
            stream.task.shortcuts(batch.books, batch.questions)
        else:
            student = build(user, Size.model_validate(SIZES["tiny"]).shape(VOCABULARY))
            tokens = torch.randint(VOCABULARY, (2, TOKENS))
            notebook = student.write(tokens)
            student.read(notebook, tokens)
            student.auxiliary(tokens, notebook)


if __name__ == "__main__":
    main()
