"""Load an encoder-decoder with transformers, check it, and tell it which languages to translate between."""

import difflib
import importlib.util
import logging
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import langcodes
from langcodes.data_dicts import MACROLANGUAGES

from mtattn.errors import UserError, listing, shortened
from mtattn.files import expand_home
from mtattn.text.languages import Language, Languages

log = logging.getLogger(__name__)

TESTED = "Marian, T5, NLLB, M2M100 and mBART"
# The tokens that stand for a language in NLLB, in mBART and in M2M100.
_LANGUAGE_TOKEN = re.compile(
    r"([a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2})|__([a-z]{2,3}(?:_[A-Z][a-z]{3})?)__"
)
# The target language's tokens that Marian and MADLAD need before each source, such as >>deu<< and <2de>.
_TARGET_TOKEN = re.compile(r">>[\w-]+<<|<2[\w-]+>")
# mtattn has its own limits and its own search, so it overrides these settings of the model.
_OVERRULED = {
    **dict.fromkeys(["max_new_tokens", "min_length", "min_new_tokens", "max_time", "stop_strings"]),
    **dict.fromkeys(
        ["temperature", "top_k", "top_p", "num_beam_groups", "diversity_penalty", "penalty_alpha"]
    ),
    **dict.fromkeys(["do_sample", "return_dict_in_generate", "output_scores", "output_logits"], False),
    **dict.fromkeys(["output_attentions", "output_hidden_states"], False),
}


@dataclass(frozen=True)
class Pretrained:
    name: str
    model: Any
    tokenizer: Any
    languages: Languages  # with empty tags, if nobody has said
    prefix: str


def load_pretrained(name: str, languages: tuple[str, str] | None, prefix: str | None) -> Pretrained:
    """Load "hf:NAME" from the Hugging Face Hub, or "hf:FOLDER" from disk."""
    if not importlib.util.find_spec("transformers"):
        raise UserError(
            'a pretrained model needs one more package: pip install "mtattn[pretrained]", or in a clone, '
            'pip install ".[pretrained]"'
        )
    place = _place(name)

    import transformers

    options: dict[str, Any] = {"trust_remote_code": False}
    with _quietly(), _explained(name):
        config = transformers.AutoConfig.from_pretrained(place, **options)
        _check_family(name, config, type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING)
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, **options)
        model, loading = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            place, dtype="float32", output_loading_info=True, ignore_mismatched_sizes=True, **options
        )
    _check_weights(name, model, loading)
    ordinary = tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()
    if len(ordinary) < 10:  # without its files, transformers makes an empty one
        raise UserError(f"{name} lacks its tokeniser. Put that there too, with its save_pretrained.")
    for key, value in _OVERRULED.items():  # On a copy, `generate` would fill each None from the model again.
        setattr(model.generation_config, key, value)
    prefix = _choose_prefix(name, config, tokenizer, prefix, languages)
    return Pretrained(
        name, model.eval(), tokenizer, _set_languages(name, model, tokenizer, languages), prefix
    )


def first_line(error: Exception) -> str:
    return shortened(str(error).strip().partition("\n")[0] or type(error).__name__, 200)


def _place(name: str) -> str:
    given = name.partition(":")[2]
    if given and os.path.isdir(folder := expand_home(given)):  # noqa: PTH112 - it never raises
        if not (folder / "config.json").is_file():
            raise UserError(f"{folder} has no config.json. Name a folder that save_pretrained wrote.")
        return str(folder)
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", on_hub := given.replace("\\", "/").rstrip("/"), re.ASCII):
        raise UserError(
            f'there is no folder "{given}". Name a folder that holds a model, or a model on the hub, such as '
            "hf:google-t5/t5-small."
        )
    return on_hub


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the warnings and the loading bar of transformers, but not the bar of a download."""
    import transformers

    settings = transformers.logging
    verbosity = settings.get_verbosity()
    hook = settings.set_tqdm_hook(lambda bar, items, options: bar(*items, **options | {"disable": True}))
    # For a model that has only a .bin file, a thread would ask the hub for a second copy in another format.
    one_copy = patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1")
    try:
        with warnings.catch_warnings(action="ignore"), one_copy:
            settings.set_verbosity_error()
            yield
    finally:
        settings.set_verbosity(verbosity)
        settings.set_tqdm_hook(hook)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # it raises all sorts for a missing, damaged or unknown model
        if "trust_remote_code" in str(error):
            raise UserError(f"{name} needs code of its own, which mtattn never runs. Name another.") from None
        if isinstance(error, ImportError):
            problem = "it needs a package that is not installed. Install that with pip"
        elif os.path.isdir(expand_home(name.partition(":")[2])):  # noqa: PTH112
            problem = "a file in its folder is missing or damaged. Get the model again"
        else:
            problem = "there is no such folder, and the hub did not give it. Check the name and the network"
        raise UserError(f"cannot load {name}: {problem}. transformers says: {first_line(error)}") from None


def _check_family(name: str, config: Any, writes_text: bool) -> None:
    if not (writes_text and config.is_encoder_decoder):
        raise UserError(
            f"{name} is a {config.model_type} model, not an encoder-decoder for text. The tested "
            f'families are {TESTED}. Any other model can be tested as "cmd:PROGRAM".'
        )
    if config.model_type.startswith("seamless"):  # It would translate, but into a language of its own choice.
        raise UserError(
            f"{name} is a {config.model_type} model, whose target language mtattn cannot set. Test it "
            'through a program, as "cmd:PROGRAM".'
        )


def _check_weights(name: str, model: Any, loading: Mapping[str, Any]) -> None:
    """Refuse weights that do not match the config. transformers would leave some layers random."""
    remedy = "Undo any edit to its config.json, or get the model again."
    if mismatched := sorted(key for key, *_ in loading["mismatched_keys"]):
        raise UserError(
            f"{name} has weights of other shapes than its config says, such as {mismatched[0]}. {remedy}"
        )
    if missing := sorted(loading["missing_keys"]):
        raise UserError(f"{name} lacks weights such as {missing[0]}, which would be random. {remedy}")
    # Many good models have a few unused weights, but none has a whole unused layer.
    modules = [path for path, _ in model.named_modules()]
    for key in sorted(loading["unexpected_keys"]):
        layer = re.match(r".*?\.(layers?|block)\.\d+", key)
        if layer and not any(path.endswith(layer[0]) for path in modules):
            raise UserError(f"{name} has more layers than its config says, such as {layer[0]}. {remedy}")


def _choose_prefix(
    name: str, config: Any, tokenizer: Any, prefix: str | None, languages: tuple[str, str] | None
) -> str:
    """Return the user's prefix or else, if the model needs one, its own for these languages."""
    codes = sorted(filter(_TARGET_TOKEN.fullmatch, tokenizer.get_vocab()))
    if (given := _TARGET_TOKEN.match((prefix or "").lstrip())) and given[0] not in codes:
        close = difflib.get_close_matches(given[0], codes, n=12, cutoff=0)
        known = (
            f"It has {listing([*close, *['more'] * (len(codes) > 12)], 'and')}." if codes else "Leave it out."
        )
        raise UserError(f"--prefix has {given[0]}, but {name} has no such token for a language. {known}")
    tasks = (getattr(config, "task_specific_params", None) or {}).items()
    own = {key: task["prefix"] for key, task in tasks if key.startswith("translation") and task.get("prefix")}
    if prefix is None and languages:
        if codes:
            by_language = {re.sub(r"^(>>|<2)|(<<|>)$", "", code): code for code in codes}
            return f"{by_language[_code_for(languages[1], [*by_language], name)]} "
        if task := own.get("translation_{}_to_{}".format(*(Language.named(one).tag for one in languages))):
            return task
    prefixes = [*own.values()]
    prefixes += [f"{code} " for code in sorted(codes, key=lambda code: code not in ("<2de>", ">>deu<<"))]
    if prefixes and (prefix is None or (codes and not given)):
        log.warning(f'{name} must be told what to do before each source. Add, say, --prefix "{prefixes[0]}"')
    return prefix or ""


def _set_languages(name: str, model: Any, tokenizer: Any, asked: tuple[str, str] | None) -> Languages:
    found = map(_LANGUAGE_TOKEN.fullmatch, [*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens])
    codes = sorted(
        {match[1] or match[2] for match in found if match} | {*getattr(tokenizer, "lang_code_to_id", {})}
    )
    if codes and not hasattr(tokenizer, "src_lang"):
        log.warning(f"{name} has tokens for languages, but its tokeniser cannot be told which to use")
    if not (codes and hasattr(tokenizer, "src_lang")):
        return _labelled_languages(name, tokenizer, asked)
    if not asked:
        raise UserError(f"{name} knows {len(codes)} languages. Name two, as in --languages en,de.")
    tokenizer.src_lang, tokenizer.tgt_lang = (_code_for(language, codes, name) for language in asked)
    first, last = tokenizer(text_target="")["input_ids"]
    comes_last = first == tokenizer.eos_token_id
    # Most models write the target language's token first. The first mBART starts from that token instead.
    if comes_last and model.config.model_type in ("mbart", "plbart"):
        model.generation_config.decoder_start_token_id = last
    else:
        model.generation_config.forced_bos_token_id = last if comes_last else first
    return Languages.named(*asked)


def _labelled_languages(name: str, tokenizer: Any, asked: tuple[str, str] | None) -> Languages:
    """Return the languages that the user `asked` for, or else Marian's own. They must not disagree."""
    labels = [getattr(tokenizer, key, None) or "" for key in ("source_lang", "target_lang")]
    sides = [[Language.named(code).tag for code in re.split(r"[_+-](?=[a-z])", label)] for label in labels]
    if not asked:
        return Languages.named(*labels) if all(len(side) == 1 for side in sides) else Languages.named("", "")
    for side, language in zip(sides, asked, strict=True):
        if all(len(tag) == 2 for tag in side) and Language.named(language).tag not in side:
            raise UserError(
                f"{name} translates {listing(sides[0])} to {listing(sides[1])}. Change --languages."
            )
    return Languages.named(*asked)


def _code_for(name: str, codes: list[str], model: str) -> str:
    """Return the one of the model's codes that means this language, such as "deu_Latn" for "de"."""
    if name in codes:
        return name
    language, exact = Language.named(name), _exact_language(name)
    languages = {code: _exact_language(code) for code in codes}
    # Try the exact language, then its varieties, and then what mtattn counts as the same language.
    matches = [code for code in codes if languages[code] == exact]
    matches = matches or [code for code in codes if MACROLANGUAGES.get(languages[code]) == exact]
    if not matches and (language.tag != "zh" or exact == "cmn"):  # Cantonese is not the same as Chinese here.
        matches = [code for code in codes if Language.named(code).tag == language.tag]
    matches = [
        code for code in matches if language.script in (None, Language.named(code).script or language.script)
    ]
    if len(matches) > 1:  # take the language's usual script, and its standard variety
        usual = langcodes.Language.get(str(language)).maximize()
        own = [code for code in matches if code.endswith(f"_{usual.script}")] or matches
        matches = [code for code in own if Language.named(code).tag == language.tag] or own
    if len(matches) != 1:
        known = listing(matches or [*codes[:12], "more"])
        raise UserError(
            f'{model} has {"several codes" if matches else "no code"} for "{name}". It has {known}.'
        )
    return matches[0]


def _exact_language(name: str) -> str:
    """Return the code of just this language, such as "yue", where `Language.named` would give "zh"."""
    code = re.split(r"[\s_-]", name.strip().lower())[0]
    if not re.fullmatch("[a-z]{2,3}", code):
        with suppress(LookupError):
            return langcodes.find(name).language or name
    elif langcodes.tag_is_valid(code) and code not in ("chs", "cht"):  # People write those two for Chinese.
        return langcodes.standardize_tag(code)
    return Language.named(name).tag
