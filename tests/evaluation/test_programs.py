"""Outside programs and functions as systems, and what is said when they fail."""

import json
import tempfile
from pathlib import Path

import pytest

import mtattn
from mtattn import files as paths
from mtattn.translators.outside import split_command

COPY = "import sys\nsys.stdout.writelines(sys.stdin)"


def test_more_text_than_a_pipe_holds_goes_through_in_any_script(cli, python):
    text = "".join(f'Größe 猫 {n} $HOME `id` "; echo\n' for n in range(20_000)) + "\n---\n"
    chatty = "import sys\nfor line in sys.stdin:\n    print(line, end='')\n    print(line, file=sys.stderr)"
    result = cli("translate", python(chatty), stdin=text)
    assert (result.code, result.out) == (0, text)


def test_output_as_windows_writes_it_is_read(python):
    code = r"import sys; sys.stdout.buffer.write('\ufeffschön\r\n\r\ngut'.encode())"
    assert mtattn.load(python(code)).translate(["a", "", "b", "c"]) == ["schön", "", "", "gut"]


def test_arguments_pass_through_no_shell(cli, python):
    result = cli("translate", python("import sys; print(sys.argv[1:])", "$HOME", "a b") + " > out", stdin="x")
    assert result.out == "['$HOME', 'a b', '>', 'out']\n" and not Path("out").exists()
    assert "no shell is used" in result.err


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", 'exit status 1. Try it by itself on a few lines. Its stderr ends with: "'),
        ("import sys; sys.exit('x' * 9999 + 'no \\x1b[2J key')", "no [2J key"),
        ("import sys; print('a'); print('tired', file=sys.stderr)", "wrote 1 line for 320 lines of input"),
        (f"print('Loading...')\n{COPY}", "wrote 321 lines for 320"),
        ("import sys; sys.stdout.buffer.write(b'a\\n\\xe4\\n')", "not UTF-8, in line 2"),
        ("while True: print('la' * 9999)", "far more than a translation"),
    ],
)
def test_a_failure_gets_one_short_message(cli, files, python, code, message):
    result = cli("eval", python(code), *files)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err and "stderr" in result.err and len(result.err) < 800
    assert "Traceback" not in result.err


@pytest.mark.parametrize(
    ("name", "message"),
    [("cmd:", "needs a program"), ("cmd:no-such-program", "there is no program"), ("cmd:'a", "not closed")],
)
def test_a_command_that_cannot_start_is_refused(cli, files, name, message):
    assert message in cli("eval", name, *files).err


def test_a_windows_command_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(paths, "ON_WINDOWS", True)
    command = r"""'C:\Program Files\python.exe' "C:\O'Neil\my.py" --to=de#1"""
    assert split_command(command) == [r"C:\Program Files\python.exe", r"C:\O'Neil\my.py", "--to=de#1"]


def test_an_output_that_does_not_fit_is_kept(cli, files, python, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    said = cli("eval", python(f"print('Loading...')\n{COPY}"), *files).err
    lines = Path(said.rpartition("kept in ")[2].strip()).read_text("utf-8").splitlines()
    assert (lines[0], len(lines)) == ("Loading...", 321)


def test_a_stored_file_never_starts_a_program(cli):
    Path("comparison.json").write_text(
        json.dumps({"varied": "x", "beam": 1, "systems": [{"name": "a", "run": "cmd:true"}]})
    )
    assert "need a run" in cli("report", ".").err
    assert "need a run" in cli("train", "--config=toy", "--set=training.init_from=cmd:true").err


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("ab", "a list of strings"),
        (None, "a list of strings"),
        ([1, 2], "a list of strings"),
        (["a"], "1 translation for 2"),
    ],
)
def test_a_function_must_return_a_string_for_each_sentence(answer, message):
    with pytest.raises(mtattn.UserError, match=message):
        mtattn.load(lambda _: answer).translate(["a", "b"])


def test_what_only_a_model_can_do_is_refused_by_name(cli, python):
    program = python(COPY)
    for command in ("translate --beam=2", "translate --nbest=1", "translate --sample", "attend --text=a"):
        assert "not on cmd:" in cli(*command.split(), program, stdin="a").err
    with pytest.raises(mtattn.UserError, match="score works only on"):
        mtattn.load(list).score(["a"], ["a"])
    with pytest.raises(mtattn.UserError, match="42 is not a system"):
        mtattn.evaluate(42)
    assert json.loads(cli("translate", program, "--json", stdin="a").out)["hypotheses"][0]["score"] is None
