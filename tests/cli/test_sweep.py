from pathlib import Path

import pytest

from tests.kit import cogito, cogito_json, inline, pocket_gate


def sweep(*settings, more=(), status=0):
    words = [word for setting in settings for word in ("--set", setting)]
    gate = ("--gate", pocket_gate(steps=2, extension=0), "--seeds", 1)
    return inline("sweep", "latent", *gate, *words, *more, status=status)


def test_each_combination_is_examined_once_with_shared_controls():
    settings = ("latent=2, 4,4.0", "encoder={kind: none},{layers: 1}")
    planned = [trial["arm"] for trial in sweep(*settings, more=["--dry-run"])["trials"]]
    assert len(planned) == len(set(planned)) == 4 + 2 and not Path("runs.db").exists()
    points = sweep(*settings)["points"]
    assert [point["notebook_bytes"] for point in points] == [64, 64, 128, 128]
    assert all(point["width"] and "latent=" in point["design"] for point in points)
    assert len(list(Path("runs").glob("*.safetensors"))) == 4 + 2
    exams = [point["exam"] for point in points]
    assert len(cogito_json("compare", *exams)["comparisons"]) == 3
    again = sweep(*settings)["points"]
    assert cogito_json("show", again[3]["exam"])["levels"][0]["arms"]["candidate"]["reused"]
    assert "latent=4" in cogito("board").stdout


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "give the values"),
        (["latent="], "KEY=A,B,C"),
        (["latent=4,1"], "greater than or equal to 2"),
        (["latent=4", "latent=8"], "set twice"),
        (["writer.kind=cells", "writer.tokens_per_note=8,5"], "does not divide"),
        ([f"{key}=1,2,3,4,5,6" for key in "abcd"], "1,296 exams"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_training(settings, message):
    assert message in sweep(*settings, status=2) and not Path("runs.db").exists()
