"""public.txt lists the public names, so that none comes or goes unnoticed."""

import inspect
import json
from pathlib import Path

import typer

import mtattn
import mtattn.nn
from mtattn.cli import app
from mtattn.config.schema import KEYS
from mtattn.files import shipped

LISTED = Path(__file__).with_name("public.txt")
STORED = Path(__file__).parent / "stored/format-1"


def python_names(translator):
    things = {f"{m.__name__}.{name}": getattr(m, name) for m in (mtattn, mtattn.nn) for name in m.__all__}
    things |= {
        f"translator.{name}": getattr(translator, name)
        for name in ("translate", "nbest", "score", "attend", "parameters")
    }
    things |= {
        f"Attention.{name}": getattr(mtattn.nn.Attention, name)
        for name in ("score", "forward", "remember", "attend")
    }
    for name, thing in things.items():
        takes_arguments = callable(thing) and thing is not mtattn.UserError
        parameters = inspect.signature(thing).parameters if takes_arguments else []
        yield name, [each for each in parameters if not each.startswith("_")]


def flags():
    commands = typer.main.get_command(app).commands
    commands |= {f"data-{name}": command for name, command in commands.pop("data").commands.items()}
    for name, command in commands.items():
        yield (
            name,
            [
                flag
                for each in command.params
                for flag in each.opts + each.secondary_opts
                if flag.startswith("--")
            ],
        )


def fields(value):
    """The keys at any depth, in brief: "buckets.min"."""
    if isinstance(value, dict):
        return {*value} | {f"{key}.{inner}" for key, each in value.items() for inner in fields(each)}
    return {inner for each in value for inner in fields(each)} if isinstance(value, list) else set()


def surface(cli):
    run, small = STORED / "dot-unscaled", ["--set=training.max_steps=1", "--attention=none,dot"]
    commands = [
        ["eval", run, "--details"],
        ["translate", run],
        ["score", run],
        ["attend", run, "--text=The dog"],
        ["explain", run, "--text=The dog"],
        ["compare", "--config", STORED / "tiny.yaml", *small],
    ]
    printed = [
        (f"{each[0]}.json", fields(json.loads(cli(*each, "--json", stdin="The dog").out)))
        for each in commands
    ]
    names = [("keys", KEYS), ("configs", [*shipped("configs")]), ("grammars", [*shipped("data")])]
    return {name: {*each} for name, each in [*python_names(mtattn.load(run)), *flags(), *printed, *names]}


def test_all_that_is_listed_is_there_and_all_that_is_there_is_listed(cli, in_one_process):
    listed = {name: {*each} for name, *each in map(str.split, LISTED.read_text().splitlines())}
    assert surface(cli) == listed
