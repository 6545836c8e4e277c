"""Load an encoder-decoder with transformers, and tell it which languages to translate between."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import langcodes
import transformers

from mtattn.errors import UserError, listing, shortened
from mtattn.files import at_home
from mtattn.runs.run import PRETRAINED
from mtattn.text.languages import Language, Languages

log = logging.getLogger(__name__)

# The tokens that stand for a language in NLLB, in mBART and in M2M100.
_LANGUAGE_TOKEN = re.compile(
    r"([a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2})|__([a-z]{2,3}(?:_[A-Z][a-z]{3})?)__"
)


@dataclass(frozen=True)
class Pretrained:
    name: str
    model: Any
    tokenizer: Any
    languages: Languages  # with empty tags, if nobody has said


def load_pretrained(name: str, languages: tuple[str, str] | None, prefix: str | None) -> Pretrained:
    place, shown = str(at_home(name)) if at_home(name).is_dir() else name, PRETRAINED + name
    options: dict[str, Any] = {"trust_remote_code": False}
    with _quietly(), _explained(shown):
        config = transformers.AutoConfig.from_pretrained(place, **options)
        if type(config) not in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            raise UserError(
                f"{shown} is a {config.model_type} model, not an encoder-decoder for text. "
                "Name one such as Marian, T5, NLLB or mBART."
            )
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, **options)
        model, loading = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            place, dtype="float32", output_loading_info=True, **options
        )
    if missing := sorted(loading["missing_keys"]):
        raise UserError(f"{shown} lacks weights such as {missing[0]}, which would be random. Get it again.")
    ordinary = tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()
    if len(ordinary) < 10:  # without its files, transformers makes an empty one
        raise UserError(f"{shown} lacks its tokeniser. Put that there too, with its save_pretrained.")
    if prefix is None:
        _warn_of_missing_prefix(shown, config, tokenizer)
    return Pretrained(shown, model.eval(), tokenizer, _set_languages(shown, model, tokenizer, languages))


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers logs advice to programmers, and would draw a bar for each load."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # it raises all sorts for a missing, damaged or unknown model
        cause = shortened(str(error).strip().partition("\n")[0], 200)
        if "trust_remote_code" in str(error):
            raise UserError(f"{name} needs code of its own, which mtattn never runs. Name another.") from None
        raise UserError(
            f"cannot load {name}. Check the name and the network, or name a folder that holds the model. "
            f"transformers says: {cause}"
        ) from None


def _warn_of_missing_prefix(name: str, config: Any, tokenizer: Any) -> None:
    tasks = (getattr(config, "task_specific_params", None) or {}).items()
    prefixes = [task["prefix"] for key, task in tasks if key.startswith("translation") and task.get("prefix")]
    prefixes += [f"{code} " for code in getattr(tokenizer, "supported_language_codes", [])]
    if prefixes:
        log.warning(f'{name} must be told what to do before each source. Add, say, --prefix "{prefixes[0]}"')


def _set_languages(name: str, model: Any, tokenizer: Any, asked: tuple[str, str] | None) -> Languages:
    found = map(_LANGUAGE_TOKEN.fullmatch, [*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens])
    codes = sorted(
        {match[1] or match[2] for match in found if match} | {*getattr(tokenizer, "lang_code_to_id", {})}
    )
    if codes and not hasattr(tokenizer, "src_lang"):
        log.warning(f"{name} has tokens for languages, but its tokeniser cannot be told which to use")
    if not (codes and hasattr(tokenizer, "src_lang")):
        own = Languages.named(
            getattr(tokenizer, "source_lang", None), getattr(tokenizer, "target_lang", None)
        )
        if asked and len(own.source.tag) == len(own.target.tag) == 2 and Languages.named(*asked) != own:
            raise UserError(f"{name} translates {own.source} to {own.target}. Leave --languages out.")
        return Languages.named(*asked) if asked else own
    if not asked:
        raise UserError(f"{name} knows {len(codes)} languages. Name two, as in --languages en,de.")
    tokenizer.src_lang, tokenizer.tgt_lang = (_code_for(language, codes, name) for language in asked)
    # The target's language token comes first in most models. The first mBART puts it last, and starts from
    # it.
    first, last = tokenizer(text_target="")["input_ids"]
    if first == tokenizer.eos_token_id:
        model.generation_config.decoder_start_token_id = last
    else:
        model.generation_config.forced_bos_token_id = first
    return Languages.named(*asked)


def _code_for(name: str, codes: list[str], model: str) -> str:
    """The model's own code for a language, such as deu_Latn for de."""
    if name in codes:
        return name
    language = Language.named(name)
    matches = language.best_matches({code: Language.named(code) for code in codes})
    if len(matches) > 1:  # take the language's usual script, and the code that is the language's own
        usual = langcodes.Language.get(str(language)).maximize()
        own = [code for code in matches if code.endswith(f"_{usual.script}")] or matches
        matches = [code for code in own if code.startswith(usual.to_alpha3())] or own
    if len(matches) != 1:
        known = listing(matches or [*codes[:12], "more"])
        raise UserError(
            f'{model} has {"several codes" if matches else "no code"} for "{name}". It has {known}.'
        )
    return matches[0]
