import json
import os
import shutil

import pytest

import mtattn
from mtattn.files import write_atomically
from mtattn.run import MANIFEST


@pytest.fixture
def copy(numbers_run, tmp_path):
    return shutil.copytree(numbers_run, tmp_path / "别处 moved")


def test_a_run_works_elsewhere_without_its_training_files(copy, cli):
    config = copy / "config.yaml"
    config.write_text(config.read_text("utf-8").replace("numbers.tsv", "gone.tsv"), "utf-8")
    assert mtattn.load(copy).translate(["one two five"]) == ["fünf zwei eins"]
    assert json.loads(cli("eval", copy, "--json").out)["bleu"] > 90


@pytest.mark.parametrize("name", ["run.json", "model.safetensors", "source.spm", "target.spm"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_file_is_named(copy, name, share):
    os.truncate(copy / name, int((copy / name).stat().st_size * share))
    with pytest.raises(mtattn.UserError, match=f"{name} is missing or damaged"):
        mtattn.load(copy)


def test_a_run_records_its_format_and_a_newer_one_asks_for_an_upgrade(copy):
    manifest = json.loads((copy / MANIFEST).read_text())
    assert manifest["format"] == 1
    (copy / MANIFEST).write_text(json.dumps({"format": 2}))
    with pytest.raises(mtattn.UserError, match="Upgrade mtattn"):
        mtattn.load(copy)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    write_atomically(tmp_path / "weights", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "weights", b"new")
    assert (tmp_path / "weights").read_bytes() == b"old"
