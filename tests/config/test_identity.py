"""Fingerprints follow all that shapes a result, and nothing else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from cogito.config import versions
from cogito.config.catalog import shipped
from cogito.config.children import PACKAGE
from cogito.config.load_design import load_design
from cogito.exam.request import make_request
from cogito.specs import jobs, loop
from cogito.specs.base import InfrastructureError, Spec, fingerprint
from cogito.tasks.task import Task
from tests.kit import MICRO, PLANTED, gate_with_corpus, train_job, write_yaml

PRINTS = """
from cogito.config.load_design import load_design
from cogito.specs.jobs import TrainJob
from cogito.config.versions import job_fingerprint
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Stream

gate = load_gate("quick")
level = gate.levels[0]
job = TrainJob(design=load_design("cells"), task=level.task, length=64, seed=0, precision="float32",
               size=gate.sizes[0], vocabulary=8, recipe=level.recipe, pass_line=1)
books = Stream(level.task, "final", 0).batch(0, 1, 64).books
print(gate.fingerprint, books.tobytes().hex(), job_fingerprint(job))
"""


def test_editing_cogito_retires_trials_and_moving_its_code_changes_no_gate_or_book():
    for folder in (PACKAGE, PACKAGE.parent / "gates", PACKAGE.parent / "designs"):
        shutil.copytree(folder, folder.name, ignore=shutil.ignore_patterns("__pycache__"))

    def after(*replacements):
        for path in Path("cogito").rglob("*.py"):
            text = before = path.read_text()
            for old, new in replacements:
                text = text.replace(old, new)
            if text != before:
                path.write_text(text)
        done = subprocess.run([sys.executable, "-Bc", PRINTS], stdout=subprocess.PIPE, check=True)
        return done.stdout.split()

    seen = [after(), after(("Stopped. Finished", "Halted. Finished"))]
    assert seen.pop() == seen[0]
    seen += [after(("SHIFT = 3", "SHIFT = 4")), after(("self.batch_tokens // length", "9"))]
    with Path("cogito/students/__init__.py").open("a") as file:
        file.write("GAIN = 2\n")
    seen.append(after())
    assert len({trial for _, _, trial in seen}) == len(seen)
    os.renames("cogito/students/attention.py", "cogito/students/moved.py")
    moved = after(("students.attention", "students.moved"), ("Copy", "Carry"))
    assert moved[:2] == seen[0][:2]


def test_no_result_is_stored_once_the_hashed_code_has_changed(monkeypatch):
    Path("a.py").write_text("edited")
    versions.check_unchanged()
    monkeypatch.setitem(versions._hashed, Path("a.py"), b"as it was hashed")
    with pytest.raises(InfrastructureError, match=r"a\.py has changed"):
        versions.check_unchanged()


def every(cls):
    return [x for child in cls.__subclasses__() for x in (child, *every(child))]


SPECS = [x for x in every(Spec) if x.__module__.startswith("cogito.") and not issubclass(x, Task)]
assert {jobs.TrainJob, loop.Loop} < set(SPECS)


def stored(value):
    return type(value).model_validate_json(value.model_dump_json())


def same_when_stored(value):
    again = stored(value)
    own = [getattr(x, "fingerprint", None) for x in (value, again)]
    return fingerprint(value.model_dump()) == fingerprint(again.model_dump()) and own[0] == own[1]


@pytest.mark.parametrize("cls", SPECS, ids=lambda cls: cls.__name__)
def test_every_default_is_what_it_will_be_once_stored(cls):
    assert cls.model_config["validate_default"]
    for field in (field for field in cls.model_fields.values() if not field.is_required()):
        kind = field.annotation
        adapter = TypeAdapter(Annotated[kind, *field.metadata] if field.metadata else kind)
        value = adapter.validate_python(field.get_default(call_default_factory=True))
        again = adapter.validate_json(adapter.dump_json(value))
        assert fingerprint(value) == fingerprint(again)


numbers = st.integers(1, 9) | st.floats(0.01, 9)
options = st.recursive(
    numbers | st.text(max_size=3) | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)


@given(st.none() | numbers, numbers, options)
def test_a_request_and_its_jobs_have_the_same_fingerprints_once_stored(scale, step, option):
    size = f"window: 32, step_scale: {scale}}}" if scale else "window: 32}"
    text = MICRO.read_text().replace("window: 32}", size)
    Path("g.yaml").write_text(text.replace("other_step: 0.02", f"other_step: {step}"))
    design = {"name": "d", "student": f"{PLANTED}:Tiny", "options": {"a": option}}
    request = make_request(write_yaml("d.yaml", design | {"step_scale": step}), "g.yaml")
    job = train_job(request.design, "g.yaml")
    assert all(map(same_when_stored, (request, request.gate, request.design, job)))
    assert versions.job_fingerprint(job) == versions.job_fingerprint(stored(job))


def test_so_has_every_shipped_gate_and_design():
    values = [*map(gate_with_corpus, shipped("gate")), *map(load_design, shipped("design"))]
    assert all(map(same_when_stored, values))
