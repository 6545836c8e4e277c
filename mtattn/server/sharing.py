"""Put toy models into one HTML file, in which render/templates/forward.js runs them."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from mtattn.config.kinds import USUAL_KINDS
from mtattn.errors import UserError
from mtattn.evaluation.test_set import leader_of
from mtattn.render.pages import render
from mtattn.render.words import model_description
from mtattn.text.bilingual import message
from mtattn.text.languages import CJK
from mtattn.toy.language import LONGEST_TRAINED, ToyLanguage
from mtattn.translators.base import GREEDY, MAX_SHOWN_TOKENS, Translator
from mtattn.translators.run import RunTranslator

_OFFERS = 12  # how many short sentences the page offers, each of which can grow
_SUPPORTED: dict[str, Sequence[object]] = {
    "model.encoder": ["recurrent"],
    "model.decoder": ["recurrent"],
    "model.cell": ["gru"],
    "model.lexical": [False],
    "model.attention": USUAL_KINDS,
}


class Example(NamedTuple):
    sentence: str
    reference: str
    longer: str | None
    outputs: list[tuple[str, str]]  # each model's translation, and the right one to mark it against


def refusal(name: object, reason: str) -> UserError:
    return UserError(
        f"{name} cannot be shared, because {reason}. The page runs only toy models with a GRU and one of the "
        "four usual kinds of attention. Use mtattn serve instead."
    )


def shared_page(translators: Mapping[str, Translator], title: str, language: str | None) -> bytes:
    runs = [_supported(translator) for translator in translators.values()]
    profile = leader_of([run.profile for run in runs])
    toy, offers = profile.toy_language(), profile.short_sentences(_OFFERS)
    assert toy is not None
    grown = _grown(toy, offers)
    models = [_model(run, offers[0]) for run in runs]
    cards = [
        {
            "title": name,
            "description": model_description(run.profile.settings),
            "heads": [message("head {}", head + 1) for head in range(model["heads"])],
        }
        for name, run, model in zip(translators, runs, models, strict=True)
    ]
    return render(
        "shared.html",
        title=title,
        language=language,
        languages=profile.languages,
        offers=offers,
        vocabulary=runs[0].vocabulary(),
        can_force=any(run.has_attention for run in runs),
        cards=cards,
        examples=_examples(toy, grown, runs),
        data={
            "models": models,
            "endings": _endings(toy, grown, offers),
            "chinese": CJK.encode().decode("unicode_escape"),
            "longest": MAX_SHOWN_TOKENS,
        },
    ).encode()


def _supported(translator: Translator) -> RunTranslator:
    profile = translator.profile
    if not (isinstance(translator, RunTranslator) and profile.settings["data.toy"]):
        raise refusal(profile.name, "it was not trained on a toy language")
    for key, values in _SUPPORTED.items():
        if profile.settings[key] not in values:
            raise refusal(profile.name, f"its {key} is {profile.settings[key]}")
    return translator


def _model(run: RunTranslator, sentence: str) -> dict[str, Any]:
    """Return what forward.js needs of a model, and a result against which the page can check itself."""
    config, attention = run.model.config, run.model.attention
    source, target = (
        side.pieces(range(len(side))) for side in (run.tokenizers.source, run.tokenizers.target)
    )
    return config.model_dump(include={"attention", "query", "layers", "encoder_size"}) | {
        "summary": run.model.encoder.summary,
        "heads": attention.heads if attention else 0,
        "scaled": getattr(attention, "scaled", False),
        "length_ratio": run.length_ratio,
        "longest_trained": max(run.profile.train_lengths),
        "log_probability": run.rank([sentence], GREEDY)[0][0].log_probability,
        "source": source,
        "target": target,
        "weights": {name: _packed(tensor) for name, tensor in run.model.state_dict().items()},
    }


def _packed(tensor: Tensor) -> dict[str, Any]:
    """Round each number to 18 bits, written as three of the 64 characters from "?" to "~"."""
    numbers = tensor.double().numpy().ravel()
    scale = float(abs(numbers).max() or 1) / (2**17 - 1)
    whole = np.rint(numbers / scale).astype(int) + 2**17
    digits = np.stack([whole // 4096, whole // 64 % 64, whole % 64], axis=1) + ord("?")
    columns = tensor.shape[1] if tensor.dim() == 2 else None
    return {"digits": digits.astype(np.uint8).tobytes().decode(), "scale": scale, "columns": columns}


def _grown(toy: ToyLanguage, offers: Sequence[str]) -> dict[str, str | None]:
    """Let each sentence grow past the training lengths. Return the next sentence after each one."""
    grown: dict[str, str | None] = {}
    for offer in offers:
        sentence: str | None = offer
        while sentence:
            may_grow = toy.languages.source.length(sentence) <= LONGEST_TRAINED
            grown[sentence] = toy.lengthened(sentence, Random(sentence)) if may_grow else None
            sentence = grown[sentence]
    return grown


def _endings(toy: ToyLanguage, grown: Mapping[str, str | None], offers: Sequence[str]) -> list[str]:
    """Return the words by which examples grew, if the grammar allows them after every short sentence."""
    endings = [new[len(old) - 1 :] for old, new in grown.items() if new and new.startswith(old[:-1])]
    return [ending for ending in endings if all(toy.translations(offer[:-1] + ending) for offer in offers)]


def _examples(
    toy: ToyLanguage, grown: Mapping[str, str | None], runs: Sequence[RunTranslator]
) -> list[Example]:
    examples = []
    for sentence, *outputs in zip(grown, *(run.quiet().translate(grown) for run in runs), strict=True):
        right = toy.translations(sentence)
        pairs = [(output, output if output in right else right[0]) for output in outputs]
        examples.append(Example(sentence, right[0], grown[sentence], pairs))
    return examples
