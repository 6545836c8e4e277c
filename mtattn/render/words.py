"""Describe languages and models in words for the HTML pages, and choose the language of other output."""

import locale
import os
from collections.abc import Mapping
from typing import Any

from mtattn.text.bilingual import Bilingual, message
from mtattn.text.languages import Language, tag_of_code


def computer_language() -> str:
    """Return "en" or "zh", by MTATTN_LANGUAGE or else the locale. A web page asks its browser instead."""
    name = os.environ.get("MTATTN_LANGUAGE") or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def language_name(language: Language) -> Bilingual:
    import langcodes

    if not tag_of_code(language.tag):
        return Bilingual(language.tag)
    return Bilingual(*map(langcodes.Language.get(language.tag).display_name, ("en", "zh")))


def is_transformer(settings: Mapping[str, Any]) -> bool:
    return settings.get("model.encoder") == settings.get("model.decoder") == "self-attention"


def model_description(settings: Mapping[str, Any]) -> Bilingual:
    if "model.attention" not in settings:
        return Bilingual("")
    own = message("Its attention is a class of the user's own.")
    kind = _KINDS.get(settings["model.attention"], own)
    if not is_transformer(settings):
        return kind
    return message(
        "A Transformer: its words also attend to each other, in place of being read in turn. {}", kind
    )


_KINDS = {
    "none": message("No attention: it writes from one summary of the source."),
    "additive": message("A small network decides which source words to look at."),
    "dot": message("It looks at the source words whose vectors match its own."),
    "multi-head": message("Several heads look at the source at once, each in its own way."),
    "local": message("It looks near the place where it looked last."),
    "linear": message("It folds the source into a table of fixed size, and looks in that."),
}
