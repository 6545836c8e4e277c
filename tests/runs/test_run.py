import json
import os
import pickle
import shutil

import pytest

import mtattn
from mtattn.files import write_atomically
from mtattn.runs.run import CONFIG, LOG, MANIFEST, TEST_REFERENCE, TEST_SOURCE, WEIGHTS

FILES = [MANIFEST, CONFIG, WEIGHTS, "source.spm", "target.spm", LOG, TEST_SOURCE, TEST_REFERENCE]


@pytest.fixture
def copy(numbers_run, tmp_path):
    return shutil.copytree(numbers_run, tmp_path / "别处 moved")


def test_a_run_works_elsewhere_without_its_training_files(copy, cli):
    config = copy / CONFIG
    config.write_text(config.read_text("utf-8").replace("numbers.tsv", "gone.tsv"), "utf-8")
    assert mtattn.load(copy).translate(["one two five"]) == ["fünf zwei eins"]
    assert json.loads(cli("eval", copy, "--json").out)["bleu"] > 90


def test_a_run_survives_the_line_ends_of_windows(copy, cli):
    before = cli("eval", copy, "--json").out
    for name in (MANIFEST, CONFIG, LOG, TEST_SOURCE, TEST_REFERENCE):
        (copy / name).write_text((copy / name).read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert cli("eval", copy, "--json").out == before


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("share", [None, 0, 0.3, 0.8])
def test_a_missing_or_truncated_file_is_named(copy, cli, name, share):
    if share is None:
        (copy / name).unlink()
    else:
        os.truncate(copy / name, int((copy / name).stat().st_size * share))
    result = cli("report", copy)
    assert (result.code, name in result.err.splitlines()[-1]) == (1, True)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
@pytest.mark.parametrize("name", FILES)
def test_nothing_outside_the_folder_is_read(copy, cli, tmp_path, name):
    (copy / name).symlink_to((copy / name).rename(tmp_path / "outside"))
    assert f"{name} is a link" in cli("report", copy).err


def test_a_pickle_in_place_of_the_weights_is_not_run(copy, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (copy / WEIGHTS).write_bytes(pickle.dumps(Marker()))
    with pytest.raises(mtattn.UserError, match="damaged"):
        mtattn.load(copy)
    assert not (tmp_path / "ran").exists()


def test_a_run_records_its_format_and_a_newer_one_asks_for_an_upgrade(copy):
    manifest = json.loads((copy / MANIFEST).read_text())
    assert manifest["format"] == 3
    (copy / MANIFEST).write_text(json.dumps({"format": 4}))
    with pytest.raises(mtattn.UserError, match="Upgrade mtattn"):
        mtattn.load(copy)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "weights", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(mtattn.UserError, match="No space"):
        write_atomically(tmp_path / "weights", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("weights", b"old")]
