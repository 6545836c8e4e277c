"""The commands that translate new text: translate reads stdin, and serve offers a web page."""

import io
import json
import math
import os
import random
import sys
import webbrowser
from dataclasses import asdict, replace
from threading import Thread
from typing import TYPE_CHECKING, Annotated, cast

import typer

from mtattn.cli import common
from mtattn.cli.common import encoding_for, say, set_output_encoding
from mtattn.errors import UserError

if TYPE_CHECKING:
    from mtattn.translators.base import Hypothesis, Sampling


def translate(
    name: common.System = None,
    beam: Annotated[
        int | None, typer.Option(metavar="K", help="The beam's width. Default: 1 (greedy), or --nbest.")
    ] = None,
    nbest: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Print the K best, as line number, score and text.")
    ] = None,
    length_penalty: common.LengthPenalty = 1.0,
    coverage: common.Coverage = False,
    batch_size: Annotated[int, typer.Option(metavar="N", help="Sentences translated at once.")] = 128,
    split_sentences: Annotated[
        bool | None,
        typer.Option(
            "--split-sentences/--no-split-sentences",
            help="Translate each sentence of a line by itself (the default), or each line whole.",
            show_default=False,
        ),
    ] = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Draw each token at random, by its probability.")
    ] = False,
    temperature: Annotated[
        float | None, typer.Option(metavar="T", help="Below 1, --sample favours likely tokens. Default: 1.")
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Let --sample draw from the K likeliest only.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Makes --sample repeatable. Default: a new one.")
    ] = None,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The encoding of stdin and stdout.")
    ] = "utf-8",
    prefix: common.Prefix = None,
    languages: common.LanguagePair = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Translate stdin to stdout, line for line."""
    from mtattn.text.lines import Encoding, clean, stream_lines
    from mtattn.text.tokenizers import TooLongError
    from mtattn.translators.base import Decoding, LoadOptions, Model

    decoding = Decoding(
        (nbest or 1) if beam is None else beam,
        length_penalty,
        batch_size,
        coverage=coverage,
        with_scores=bool(nbest or as_json),
    )
    if sample:
        if decoding.beam > 1:
            raise UserError("--sample draws one translation, and --beam and --nbest search. Give only one.")
        decoding = replace(decoding, sampling=_sampling(seed, temperature, top_k))
    elif (temperature, top_k, seed) != (None, None, None):
        raise UserError("--temperature, --top-k and --seed are for drawing tokens at random. Add --sample.")
    if length_penalty != 1 and decoding.beam == 1 and not decoding.with_scores:
        say("warning: --length-penalty has no effect without a beam. Add --beam 5, say")
    if nbest and nbest > decoding.beam:
        raise UserError(f"--nbest {nbest} needs a --beam of {nbest} or more.")
    if not (sys.stdin and sys.stdout):
        raise UserError("stdin or stdout is closed. Pipe sentences in, or type them.")
    stream_encoding = Encoding.from_flag(encoding)
    translator = common.open_system(name, LoadOptions(device, allow_import, prefix, languages))
    translator.check(decoding)
    if nbest:
        translator.require(Model, "--nbest")
    warnings = translator.new_warnings()

    set_output_encoding(stream_encoding.name)
    stream_encoding = replace(stream_encoding, name=encoding_for(sys.stdin, stream_encoding.name))
    if sys.stdin.isatty():
        say(f"Type a sentence and press Enter. {'Ctrl-Z, then Enter' if os.name == 'nt' else 'Ctrl-D'} ends.")

    def answer(lines: list[str], done: int) -> None:
        for index, ranked in enumerate(translator.rank(lines, decoding, split_sentences, done, warnings)):
            losses = [warning.en for warning in warnings.take(done + index)]
            if as_json:
                print(
                    _as_json(
                        lines[index], ranked[: nbest or 1], losses, translator.unknown(clean(lines[index]))
                    )
                )
            elif nbest:
                print(
                    *(f"{done + index + 1}\t{one.score:.4f}\t{one.text}" for one in ranked[:nbest]), sep="\n"
                )
            else:
                print(ranked[0].text)
        sys.stdout.flush()
        if sys.stdin.isatty():
            warnings.warn()

    done = 0
    try:
        for lines in stream_lines(cast(io.BufferedIOBase, sys.stdin.buffer), "stdin", stream_encoding):
            try:
                answer(lines, done)
            except TooLongError as error:
                answer(lines[: error.index], done)
                raise UserError(error.at(f"stdin, line {done + error.index + 1}")) from None
            done += len(lines)
    finally:
        warnings.warn()


def _sampling(seed: int | None, temperature: float | None, top_k: int | None) -> "Sampling":
    from mtattn.translators.base import Sampling

    if seed is None:
        seed = random.randrange(1_000_000)
        say(f"drawing with --seed {seed}")
    return Sampling(seed, 1.0 if temperature is None else temperature, top_k)


def _as_json(source: str, ranked: list["Hypothesis"], losses: list[str], unknown: list[str]) -> str:
    unscored = {"score": None, "log_probability": None} if math.isnan(ranked[0].score) else {}
    return json.dumps(
        {
            "source": source,
            "translation": ranked[0].text,
            "hypotheses": [asdict(hypothesis) | unscored for hypothesis in ranked],
            "warnings": losses + [f"the model never saw: {', '.join(unknown)}"] * bool(unknown),
        }
    )


def serve(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SYSTEM]...",
            help='Runs, hf:NAME or "cmd:PROGRAM"; or a comparison. Default: the newest.',
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A further name to answer to, as behind a proxy. Repeatable."),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the page.")] = False,
    language: common.PageLanguage = None,
    prefix: common.Prefix = None,
    languages: common.LanguagePair = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
) -> None:
    """Serve a page that translates as you type, and POST /translate for programs."""
    from mtattn.translators.base import LoadOptions

    language, options = common.read_language(language), LoadOptions(device, allow_import, prefix, languages)
    chosen = common.choose_systems(names or [], [], None, options, or_comparison=True)

    from mtattn.server import app
    from mtattn.server.models import Models

    def announce(listening_on: int) -> None:
        name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listening_on}/"
        if host not in app.LOOPBACK:
            say("warning: there is no password, so anyone who can reach this machine can use the page")
        print(address, flush=True)
        say("Ctrl-C stops the server.")
        if not no_browser:  # A browser that runs in the terminal would block, so it gets its own thread.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    models, allowed = Models(chosen.side_by_side()), [app.host_name(name) for name in allow_host or []]
    app.serve(app.make_app(models, chosen.title, host, language, allowed), models, host, port, announce)
