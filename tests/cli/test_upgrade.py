"""A folder that the last release left: designs, a loop, weights and an export, in format 3."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import torch

import cogito as api
from tests.kit import FIXTURES, cogito, cogito_json, inline


@pytest.fixture(autouse=True)
def folder():
    with tarfile.open(FIXTURES / "folder-3.tar.gz") as archive:
        archive.extractall(filter="data")


def as_if_written_here():
    with closing(sqlite3.connect("runs.db")) as connection, connection:
        for table in ("exam", "loop", "experiment"):
            connection.execute(
                f"UPDATE {table} SET body = replace(body, '/srv/lab', ?)", [str(Path.cwd())]
            )


def copied(student):
    notebook = student.write(torch.tensor([[4, 0, 1, 2, 3, 0, 0, 0]]))
    return student.read(notebook, torch.tensor([[5, 0, 1, 2]])).argmax(-1)[0, 2:].tolist()


def test_it_opens_whole_and_its_exams_share_a_board_with_new_ones():
    as_if_written_here()
    first = cogito_json("verdicts")[-1]["id"]
    assert cogito_json("show", first)["verdict"] == "scale up"
    assert cogito_json("compare", first, "full-attention")["levels"][0]["ahead"] == "neither"
    assert [x["outcome"] for x in cogito_json("status")["experiments"]] == ["start", "no better"]
    cogito("report", first)
    assert "The loop from mine" in Path("report.html").read_text()
    inline("exam", "no-memory", "--gate", "gate.yaml")
    board = cogito_json("board", "--gate", "gate.yaml")
    assert {x["design"] for x in board["entries"]} == {"mine", "full-attention", "no-memory"}
    resumed = inline("loop", "--from", "mine.yaml", "--max-exams", 1)
    assert [x["outcome"] for x in resumed["experiments"]][:2] == ["start", "no better"]
    assert resumed["experiments"][2]["provisional"]["against_parent"]
    Path("helper.py").write_text("GAIN = 0.0\n")
    assert copied(api.load_student(first)) == copied(api.load_student("full-attention")) == [2, 3]
    cogito("import", "export.jsonl", "--db", "other.db")
    assert len(cogito_json("board", "--gate", "gate.yaml", "--db", "other.db")["entries"]) == 2


def test_a_module_that_was_edited_before_the_upgrade_is_not_run_in_place_of_the_hashed_one():
    as_if_written_here()
    Path("helper.py").write_text("GAIN = 0.0\n")
    with pytest.raises(api.InputError, match="its module helper has changed"):
        api.load_student("mine")
    Path("helper.py").write_text("GAIN = 1.0\n")
    assert copied(api.load_student("mine")) == [2, 3]


def test_a_loop_that_was_moved_before_the_upgrade_still_gives_its_brief():
    assert len(cogito_json("brief")["history"]) == 2


def test_a_design_from_the_released_new_passes_its_check():
    assert inline("check", "starter")["passed"]
