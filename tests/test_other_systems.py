"""The decisions that the code makes for systems that the tests do not run on."""

import io
import os
import runpy
import shutil
from pathlib import Path, PureWindowsPath

import pytest
import torch

import mtattn
from mtattn import cli as commands
from mtattn import files
from mtattn.cli.common import encoding_for
from mtattn.errors import UserError, memory_explained
from mtattn.model.hardware import choose_device, join_process_group
from mtattn.model.recurrent import Bidirectional

ENVIRONMENT = runpy.run_path(str(Path(__file__).parent.parent / "scripts/environment.py"))


def test_a_system_without_the_usual_torch_gets_one_that_exists():
    assert ENVIRONMENT["choose_torch"](lambda _: True) == ENVIRONMENT["TORCH"]
    assert ENVIRONMENT["choose_torch"](lambda _: False) == "torch>=2.11"


@pytest.mark.parametrize(
    ("system", "machine", "length", "long_paths", "message"),
    [
        ("macosx-10.9-universal2", "x86_64", 10, True, "Intel Mac"),
        ("macosx-10.9-universal2", "arm64", 99, False, None),
        ("win-arm64", "ARM64", 10, True, "Windows on Arm"),
        ("win-amd64", "AMD64", 60, False, None),
        ("win-amd64", "AMD64", 70, False, "Move this folder"),
        ("win-amd64", "AMD64", 70, True, None),
    ],
)
def test_a_system_that_cannot_have_torch_is_told_why(system, machine, length, long_paths, message):
    found = ENVIRONMENT["why_no_torch"](
        system, machine, PureWindowsPath("C:/".ljust(length, "x"), ".venv"), long_paths
    )
    assert message in found if message else found is None


def test_a_half_installed_torch_is_not_kept(tmp_path):
    packages = tmp_path / "Lib/site-packages"
    (packages / "torch").mkdir(parents=True)
    assert not (ENVIRONMENT["has_torch"](tmp_path) or (packages / "torch").exists())
    (packages / "torch-2.13.0.dist-info").mkdir()
    (packages / "torch-2.13.0.dist-info/RECORD").touch()
    assert ENVIRONMENT["has_torch"](tmp_path)


def test_a_sentence_is_never_expanded_but_a_path_may_start_at_home(cli, numbers_run, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(
            name, str(shutil.copytree(numbers_run, tmp_path / "home/run", dirs_exist_ok=True).parent)
        )
    assert cli("attend", "~/run", "--text", "~5 one * %USERNAME%").out.startswith("~5 one * %USERNAME%\n")
    told = {}
    monkeypatch.setattr(commands, "app", lambda _, **options: told.update(options))
    commands.main([])
    assert told["windows_expand_args"] is False


def test_a_windows_console_gets_utf_8_whatever_is_asked(monkeypatch):
    console = type("Console", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(files, "ON_WINDOWS", True)
    assert [encoding_for(each, "gb18030") for each in (console, io.StringIO())] == ["utf-8", "gb18030"]


def test_a_run_with_windows_own_encoding_opens_anywhere(cli, numbers_run, numbers_config):
    config = shutil.copytree(numbers_run, Path("run")) / "config.yaml"
    config.write_text(config.read_text().replace("encoding: utf-8", "encoding: mbcs"))
    assert mtattn.load("run").translate(["one two six"]) == ["sechs zwei eins"]
    said = cli(
        "data", "sample", "--config", config, f"--set=data.train={numbers_config.with_suffix('.tsv')}"
    ).err
    assert ("only Windows has" in said) == (os.name != "nt")


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\runs\a-1", r"C:\runs\a-1"),
        (r"C:\R&D\run", r'"C:\R&D\run"'),
        ("a b\\", r'"a b\\"'),
        ("1,2", '"1,2"'),
    ],
)
def test_a_suggested_command_is_quoted_for_windows(monkeypatch, word, typed):
    monkeypatch.setattr(files, "ON_WINDOWS", True)
    assert files.quoted(word) == typed


def test_the_quotation_marks_that_cmds_echo_leaves_in_change_nothing(cli, toy_run):
    sentence = "The old man has bought a red bicycle."
    assert (
        cli("translate", toy_run, stdin=f'"{sentence}" \r\n').out
        == cli("translate", toy_run, stdin=sentence).out
    )


def test_a_torch_without_distributed_trains_alone(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_available", lambda: False)
    monkeypatch.delattr(torch.distributed, "is_torchelastic_launched")
    with join_process_group("cpu") as group:
        assert group.all_reduce(2.0) == 2


def test_recurrent_networks_stay_out_of_autocast():
    layer, seen = Bidirectional("gru", 2, 2, dropout=0), []
    layer.rightward.register_forward_pre_hook(
        lambda _, inputs: seen.append((torch.is_autocast_enabled("cpu"), inputs[0].dtype))
    )
    with torch.autocast("cpu", torch.bfloat16):
        layer(torch.ones(1, 3, 2), torch.tensor([3]))
    assert seen == [(False, torch.float32)]


def test_cudas_errors_get_our_own_message(monkeypatch):
    with pytest.raises(UserError, match="not enough memory"), memory_explained():
        raise RuntimeError("CUDA error: out of memory")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(UserError, match='"cuda:1", but torch finds 1'):
        choose_device("cuda:01")
