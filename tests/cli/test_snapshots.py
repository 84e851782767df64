"""An exam owns its code: what runs is what was hashed, whatever has been edited since."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import cogito as api
from cogito.config.load_design import load_design
from cogito.config.plugins import load_class
from tests.kit import cogito, inline, pocket_gate, write_files

STUDENT = """
from cogito.students.attention import FullAttention
{imports}

class Mine(FullAttention):
    def write(self, book):
        {inside}
        return {{name: x * GAIN for name, x in super().write(book).items()}}
"""
HERE = "import sys, pathlib; here = pathlib.Path(__file__).parent\n"
BY_PATH = """import importlib.util as u
spec = u.spec_from_file_location("x", here / "gain.py")
spec.loader.exec_module(x := u.module_from_spec(spec)); GAIN = x.GAIN"""
# The design's file, its imports at the top and in a function, and the module that holds GAIN.
WAYS = {
    "beside": ("mine.py", "from gain import GAIN", "", "gain.py"),
    "in a function": ("mine.py", "", "from gain import GAIN", "gain.py"),
    "a package's init": ("mine.py", "import lab.other; GAIN = lab.GAIN", "", "lab/__init__.py"),
    "relative": ("lab/mine.py", "from .deep.gain import GAIN", "", "lab/deep/gain.py"),
    "relative, upwards": ("lab/deep/mine.py", "from .. import GAIN", "", "lab/__init__.py"),
    "by a name that is worked out": (
        "mine.py",
        "from importlib import import_module",
        "GAIN = import_module('ga' + 'in').GAIN",
        "gain.py",
    ),
    "from a folder put on the path": (
        "mine.py",
        HERE + "sys.path.insert(0, str(here / 'lib')); from far import GAIN",
        "",
        "lib/far.py",
    ),
    "by its path": ("mine.py", HERE + BY_PATH, "", "gain.py"),
}


def design(way="beside", gain=1.0):
    file, imports, inside, module = WAYS[way]
    write_files({"lab/__init__.py": "", "lab/other.py": "", module: f"GAIN = {gain}\n"})
    write_files({file: STUDENT.format(imports=imports, inside=inside)})
    write_files({"mine.yaml": f"name: mine\nstudent: {file}:Mine\ngate: {pocket_gate()}\n"})
    return Path(module)


def accuracy(document):
    return document["levels"][-1]["arms"]["candidate"]["accuracy"]


def rows(table):
    with closing(sqlite3.connect("runs.db")) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize("way", WAYS)
def test_an_imported_module_is_hashed_and_its_snapshot_is_what_runs(way, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    module = design(way)
    exam = inline("exam", "mine.yaml", "--arm", "candidate")
    module.write_text("GAIN = 0.0\n")
    assert min(accuracy(exam), accuracy(inline("stretch", "last", "--to", 9))) > 0.5
    assert rows("trial") == 1
    student = api.load_student()
    assert student.write(student.decoder.head.weight.new_ones(1, 8).long())["keys.0"].any()
    assert module.name in [
        Path(x.path).name for x in load_design("mine.yaml").student.sources.values()
    ]
    assert not {"gain", "far", "lab"} & sys.modules.keys()


def test_only_what_is_really_imported_counts():
    design("a package's init")
    first = load_design("mine.yaml").fingerprint
    write_files({"lab/scratch.py": "def broken(:", "lab/._x.py": "\0", "demo.py": "def broken(:"})
    assert load_design("mine.yaml").fingerprint == first
    with Path("mine.py").open("a") as file:
        file.write("import __main__\nif __name__ == '__main__':\n    import demo\n")
    assert set(load_design("mine.yaml").student.sources) == {"__design__", "lab", "lab.other"}


def test_two_versions_of_a_module_run_side_by_side():
    def gain(value):
        write_files({"a.py": "def get():\n    import b\n    return b.X", "b.py": f"X = {value}"})
        write_files({"d.yaml": "name: d\nmixer: a.py:get"})
        return load_class(load_design("d.yaml").mixer)

    first, second = gain(1), gain(2)
    assert (first(), second()) == (1, 2)


def test_a_module_that_escaped_the_snapshot_is_never_run():
    design("by a name that is worked out")
    late = "GAIN = import_module('late').GAIN if len(book) > 4 else 1"
    write_files({"late.py": "GAIN = 1"})
    write_files(
        {"mine.py": STUDENT.format(imports="from importlib import import_module", inside=late)}
    )
    arm = inline("exam", "mine.yaml", "--arm", "candidate")["levels"][0]["arms"]["candidate"]
    assert arm["outcome"] == "crashed" and "Add `import late`" in arm["detail"]


def test_a_loop_confirms_an_edit_against_the_parents_own_code_and_survives_a_move(monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    monkeypatch.delenv("COGITO_DB")
    module = design(gain=0.0)
    pocket_gate(
        steps=100, races=False, extension=0, check_every=25, check_books=8, selection_books=16
    )
    assert inline("submit", "mine.yaml", "--allow-code")["provisional"]["verdict"] == "not ready"
    module.write_text("GAIN = 1.0\n")
    inline("submit", "mine.yaml", "--allow-code", "--no-wait")
    module.write_text("GAIN = tpyo\n")
    refused = inline("submit", "mine.yaml", "--allow-code", "--no-wait", status=2)
    assert "gain.py, line 1: NameError" in refused
    module.write_text("GAIN = 1.0\n")
    unknown = ("submit", "mine.yaml", "--allow-code", "--no-wait", "--set", "gian=2")
    assert "unknown key 'gian'" in inline(*unknown, status=2)
    module.write_text("def broken(:\n")
    monkeypatch.chdir("..")
    shutil.move("first", "second")
    monkeypatch.chdir("second")
    assert len(inline("brief")["history"]) == 2
    best = inline("loop", "--max-exams", 3)["best"]
    assert (best["outcome"], best["change"]) == ("new best", {"gain.py": "`GAIN = 1.0`"})
    assert best["confirmation"]["rival_verdict"] == "not ready" and rows("source") == 3
    again = inline(
        "exam", best["file"], "--stream", "selection", "--arm", "candidate", "--seeds", 1
    )
    assert accuracy(again) == best["provisional"]["accuracy"]["copy"]


def test_code_in_an_import_is_never_run_and_cannot_stand_in_for_other_code():
    design()
    inline("exam", "mine.yaml", "--arm", "candidate")
    line = cogito("export").stdout
    Path("other.jsonl").write_text(
        line.replace("GAIN = 1.0", "open('ran', 'w')").replace('"id":"', '"id":"x')
    )
    own = api.load_exam().id
    cogito("import", "other.jsonl")
    assert "was imported" in inline("stretch", f"x{own}", status=2)
    with pytest.raises(api.InputError, match="was imported"):
        api.load_student(f"x{own}")
    assert api.load_student(own).advances and not Path("ran").exists()
