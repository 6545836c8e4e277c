from typing import Annotated

import typer

from mtattn.cli.options import ConfigOption, SetOption

app = typer.Typer(no_args_is_help=True, help="Look at a corpus.")


@app.command()
def sample(
    config: ConfigOption,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many pairs.")] = 10,
    overrides: SetOption = None,
) -> None:
    """Print test pairs: the source, a tab and the target."""
    from mtattn.config.loading import load_config
    from mtattn.text.parts import load_test_pairs

    for source, target in load_test_pairs(load_config(config, overrides or []).data)[:count]:
        print(f"{source}\t{target}")
