import csv
import gzip
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest

from cogito.execution.progress import Running, Status
from cogito.report.console import console
from cogito.report.live import _board
from cogito.specs.jobs import Progress
from cogito.specs.results import Point
from cogito.store import published
from cogito.store.export import read_lines
from cogito.store.runs import Runs
from tests.kit import COMMAND, MICRO, PLANTED, cogito, cogito_json, micro_gate
from tests.made import made_exam, only, store

NAMES = ["=1+1", "[bold]x[/]", "<script>", "\"a\", 'b'", ":smile:"]


def run(*arguments):
    return cogito(*arguments).stdout


@pytest.fixture
def exams():
    made = [made_exam(name=name) for name in NAMES]
    made.append(made_exam(only("copy", accuracy=0.1), gate=str(MICRO)))
    store(Runs(Path("runs.db").absolute(), create=True), *made)
    return made


def test_names_stay_text_in_the_terminal_and_fit_80_columns(exams):
    for name, exam in zip(NAMES, exams, strict=False):
        for command in (["verdicts"], ["show", exam.id], ["board", "--gate", "quick"]):
            printed = run(*command)
            assert name in printed and max(map(len, printed.splitlines())) <= 80
        assert name in run("compare", exam.id, exams[0].id)


def test_names_stay_text_in_a_spreadsheet(exams):
    run("export", "-o", "all.csv")
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["design"] for row in rows} == {"'=1+1", *NAMES[1:], "cells"}
    assert len(rows) == 5 * 28 + 12 and float(rows[0]["accuracy"]) == 0.99


def test_verdicts_filters(exams):
    def ids(*filters):
        return [exam["id"] for exam in json.loads(run("verdicts", "--json", *filters))]

    assert ids() == ids("--since", "1h") == [exam.id for exam in reversed(exams)]
    assert (
        ids("--gate", "micro") == ids("--verdict", "Not-Ready") == ids("--limit", "1") == ids()[:1]
    )
    assert ids("--design", NAMES[3]) == [exams[3].id]
    assert ids("--since", "2999-01-01") == []
    assert "give a date" in cogito("verdicts", "--since", "01/02/2027", status=2).stderr


def test_export_and_import_between_databases(exams):
    run("export", "-o", "all.jsonl")
    assert "6 added" in run("import", "all.jsonl", "--db", "other.db")
    assert "0 added" in run("import", "all.jsonl", "--db", "other.db")
    assert run("show", "--json", "--db", "other.db") == run("show", "--json")
    assert (
        "was imported" in cogito("stretch", "last", "--db", "other.db", status=2, here=True).stderr
    )
    assert "that is a database" in cogito("export", "-o", "runs.db", status=2).stderr


def test_an_output_is_gzipped_by_its_name_and_replaces_no_link_or_pipe(exams):
    Path("link.jsonl.gz").symlink_to("all.gz")
    run("export", "-o", "link.jsonl.gz")
    assert Path("link.jsonl.gz").is_symlink() and "6 added" in run(
        "import", "all.gz", "--db", "b.db"
    )
    os.mkfifo("pipe.csv.gz")
    with ThreadPoolExecutor(1) as reader:
        heard = reader.submit(Path("pipe.csv.gz").read_bytes)
        run("export", "-o", "pipe.csv.gz")
    assert gzip.decompress(heard.result()).startswith("\ufeffid,created".encode())
    assert Path("pipe.csv.gz").is_fifo()


def test_every_published_exam_fits_80_columns_and_no_color_leaves_none(monkeypatch):
    run("import", str(published.FILE))
    listed = {exam["gate"]: exam["id"] for exam in json.loads(run("verdicts", "--json"))}
    commands = [["verdicts"], ["designs"], ["gates"], ["--help"], ["exam", "--help"]]
    commands += [
        x for gate, key in listed.items() for x in (["show", key], ["board", "--gate", gate])
    ]
    for command in commands:
        lines = [x for x in run(*command).splitlines() if not x.startswith("Repeat:")]
        assert max(map(len, lines)) <= 80, command
    exam = json.loads(run("show", listed["article"], "--json"))
    assert len(exam["command"]) > 80 and exam["command"] in run("show", exam["id"])
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    colour = re.compile(r"\x1b\[(\d+;)*3\d")
    assert colour.search(run("verdicts"))
    monkeypatch.setenv("NO_COLOR", "1")
    assert not colour.search(run("verdicts") + run("show"))


def test_a_locale_with_no_symbols_loses_nothing(exams):
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "show"], env=plain, capture_output=True, check=True)
    assert "─" in done.stdout.decode()


def test_the_version():
    assert re.fullmatch(r"cogito [\d.]+, with torch \S+\n", run("--version"))


def test_commands_that_only_read_create_no_database():
    assert run("verdicts", "--json").strip() == "[]"
    assert json.loads(run("board", "--json"))["entries"] == []
    assert "no exams yet" in cogito("show", "last", status=2).stderr
    assert list(Path().iterdir()) == []


def test_designs_gates_and_audit():
    assert {"cells", "averaged"} <= {d["name"] for d in json.loads(run("designs", "--json"))}
    assert "quick" in {gate["name"] for gate in json.loads(run("gates", "--json"))}
    assert "cells-topk" in run("designs") and "long-x16" in run("gates")
    assert "a vote among facts" in run("audit", "quick")
    faulty = micro_gate("g.yaml", task=f"{PLANTED}:WrongOracle")
    assert not cogito_json("audit", faulty, status=1)["passed"]


def test_check_shows_the_articles_reach_before_any_training():
    assert "a token's state sees 16 tokens" in cogito("check", "notes").stdout


@pytest.mark.parametrize("argument", ["--help", "designs"])
def test_light_commands_load_neither_torch_nor_sqlalchemy(argument):
    command = [sys.executable, "-X", "importtime", "-m", "cogito", argument]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports and "torch" not in imports and "sqlalchemy" not in imports


def test_the_live_table_shows_each_arm_and_the_time_left():
    exam = made_exam(lambda key: {} if key.level == "copy" else None)
    keys, point = exam.request.keys, Point(step=25, length=40, loss=1, accuracy=0.62)
    running = Running(keys[4], Progress(phase="training", done=300, total=600, point=point), 0.05)
    out = console()
    with out.capture() as drawn:
        out.print(_board(Status(exam, keys, [running], 2), 0, 20))
    assert all(part in drawn.get() for part in ("99.0%", "██░░░ 62%", "waiting", " left"))


def test_a_file_may_stand_for_the_name_in_it(exams):
    assert [x["id"] for x in cogito_json("verdicts", "--gate", MICRO)] == [exams[-1].id]
    Path("mine.yaml").write_text("name: '=1+1'")
    assert [x["id"] for x in cogito_json("verdicts", "--design", "mine.yaml")] == [exams[0].id]
    assert cogito_json("show", "mine.yaml")["id"] == exams[0].id


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["verdicts", "--verdict", "scaleup"], "Did you mean 'scale up'"),
        (["show", "caf\udce9"], "no such exam"),
        (["verdicts", "--design", "caf\udce9"], "no such exam"),
        (["check", "caf\udce9.yaml"], "not UTF-8. Rename it"),
        (["new", "torch"], "the name of a Python library"),
        (["new", "json"], "the name of a Python library"),
        (["export", "-o", "x.xlsx"], "does not write .xlsx"),
        (["report", "-o", "x.PDF"], "does not write .pdf"),
    ],
)
def test_what_would_mislead_is_refused(exams, words, message):
    assert message in cogito(*words, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["runs.db"]


def test_import_takes_the_one_document_of_export_too(exams):
    Path("all.json").write_text(run("export", "--json"))
    assert "6 added" in run("import", "all.json", "--db", "other.db")


def test_a_seed_that_scored_nothing_is_shown_as_0():
    store(
        Runs(Path("runs.db").absolute(), create=True), made_exam(only(seed=1, accuracy=0), seeds=3)
    )
    assert "99 0 99" in run("show")


def test_published_exams_need_no_database_and_are_never_taken_for_ones_own(monkeypatch):
    monkeypatch.setattr("cogito.store.published.read_lines", cache(lambda x: list(read_lines(x))))
    alone = cogito_json("board", "--published")
    assert alone["entries"][0]["verdict"] == "scale up" and not Path("runs.db").exists()
    assert all(x["published"] and x["exam"].startswith("published:") for x in alone["entries"])
    assert cogito_json("show", alone["entries"][0]["exam"])["verdict"] == "scale up"
    store(Runs(Path("runs.db").absolute(), create=True), own := made_exam())
    among = cogito_json("board", "--published")["entries"]
    assert [x["exam"] for x in among if not x["published"]] == [own.id]
    assert len(among) == len(alone["entries"]) + 1
    assert [x["exam"] for x in cogito_json("board")["entries"]] == [own.id]
    assert cogito_json("compare", "published:latent", "last")["designs"] == ["latent", "cells"]
    assert "--published" in cogito("show", "published:nothing", status=2).stderr
