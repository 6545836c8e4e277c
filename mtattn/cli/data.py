"""The commands that look at a corpus, or download one."""

from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import Command, show

app = typer.Typer(no_args_is_help=True, help="Look at a corpus, or download one.")


@app.command(cls=Command)
def sample(
    config: common.Config,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many pairs.")] = 10,
    overrides: common.Set = None,
) -> None:
    """Print test pairs: the source, a tab and the target."""
    from mtattn.config.loading import load_config
    from mtattn.corpus.parts import load_test_pairs

    for source, target in load_test_pairs(load_config(config, overrides or []).data)[:count]:
        print(f"{source}\t{target}")


@app.command(cls=Command)
def stats(
    config: common.Config,
    overrides: common.Set = None,
    details: Annotated[
        bool, typer.Option("--details", help="List every file, with what was noticed in it.")
    ] = False,
) -> None:
    """Show a corpus's sizes, lengths and vocabulary, and what looks wrong with it."""
    from mtattn.config.loading import load_config
    from mtattn.config.unused_settings import warn_of_unused
    from mtattn.corpus.parts import load_corpus
    from mtattn.corpus.statistics import describe_corpus
    from mtattn.render.terminal import corpus_tables
    from mtattn.runs.run import Run
    from mtattn.text.pairs import TODAYS_RECIPE
    from mtattn.training.data import prepare_data
    from mtattn.training.resuming import inherit_settings

    settings = load_config(config, overrides or [])
    warn_of_unused([settings])
    parent = Run.open(settings.training.init_from) if settings.training.init_from else None
    settings = inherit_settings(settings, parent) if parent else settings
    corpus = load_corpus(settings.data)
    data = prepare_data(corpus, settings.data, TODAYS_RECIPE, parent=parent)
    show(corpus_tables(describe_corpus(corpus, data.tokenizers), details))


@app.command(cls=Command)
def fetch(
    name: Annotated[str, typer.Argument(metavar="CORPUS", help="multi30k or europarl")],
    origin: Annotated[
        str | None,
        typer.Option("--from", metavar="FOLDER_OR_URL", help="A mirror, folder or zip that has its files."),
    ] = None,
) -> None:
    """Download a corpus, and print the folder that holds it.

    Downloads go into a cache folder. Set the environment variable MTATTN_DATA to use another folder.
    """
    from mtattn.corpus import download

    print(download.fetch(name.lower(), origin))
