"""Text to token ids and back: subwords, characters or words, and the words of a toy language."""

import io
import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import ClassVar, Protocol, Self

import sentencepiece
from pydantic import TypeAdapter

from mtattn.errors import UserError
from mtattn.text.items import ALL_PLACEHOLDERS
from mtattn.text.languages import CJK, remove_cjk_spaces
from mtattn.text.lines import clean

PAD, UNKNOWN, START, END = range(4)
# The special tokens start with a line break, which no sentence has. So a user's "<unk>" is never one of them.
_CONTROL = ("\n<pad>", "\n<unk>", "\n<s>", "\n</s>")
_LEAST_MERGES = 100
_SAMPLE = 200_000  # the most sentences to learn subwords from; characters of the other sentences are kept too
MAX_TOKENS = 2000  # the most tokens in a sentence
MAX_WORDS = 50_000  # the most words in a vocabulary of whole words
# SentencePiece reads "▁" as a space, and skips any sentence that has "▅". So both are replaced by Unicode
# noncharacters before it sees them, and are restored afterwards.
_RESERVED, _STAND_INS = "▁▅", "\ufdd0\ufdd1"
_RESTORE = str.maketrans(_STAND_INS, _RESERVED)
_HANGUL = re.compile("[가-힣]+")


class Tokenizer(Protocol):
    suffix: ClassVar[str]  # the ending of its file's name in a run
    unit: ClassVar[str]  # what `unknown` lists

    def __init__(self, saved: bytes) -> None: ...
    def __len__(self) -> int: ...
    def save(self) -> bytes: ...
    def encode(self, text: str) -> list[int]: ...
    def decode(self, ids: Sequence[int]) -> str: ...
    def pieces(self, ids: Sequence[int]) -> list[str]: ...
    def unknown(self, text: str) -> list[str]: ...
    def without_unknown(self, text: str) -> str: ...


@dataclass(frozen=True)
class Tokenizers:
    source: Tokenizer
    target: Tokenizer


def encode_all(sentences: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
    encoded = [tokenizer.encode(sentence) for sentence in sentences]
    for index, ids in enumerate(encoded):
        if len(ids) > MAX_TOKENS:
            raise TooLongError(index, len(ids))
    return encoded


class TooLongError(UserError):
    def __init__(self, index: int, tokens: int, limit: int = MAX_TOKENS, beam: int = 1) -> None:
        super().__init__(index, tokens, limit, beam)
        self.index, self.tokens, self.limit, self.beam = index, tokens, limit, beam

    def __str__(self) -> str:
        return self.at(f"sentence {self.index + 1}")

    def numbered(self, index: int) -> "TooLongError":
        return TooLongError(index, *self.args[1:])

    def at(self, place: str) -> str:
        problem = f"{place} has {self.tokens:,} tokens, over the limit of {self.limit:,}"
        if self.beam > 1:
            return f"{problem} for a beam of {self.beam}. Lower the beam, or split it into sentences."
        return f"{problem}. Split it into sentences."


class Subwords:
    """SentencePiece's byte-pair encoding. A frequent word is one token, and a rare word is several."""

    suffix: ClassVar[str] = "spm"
    unit: ClassVar[str] = "characters"

    def __init__(self, saved: bytes) -> None:
        self._model = sentencepiece.SentencePieceProcessor(model_proto=saved)
        known = zip(_RESERVED, _STAND_INS, strict=True)
        self._escapes = {ord(a): b for a, b in known if self._model.piece_to_id(b) != UNKNOWN}

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> "Subwords":
        """Learn about `size` subwords, or more if the texts have so many characters."""
        characters = set(itertools.chain.from_iterable(texts))
        sample = texts if len(texts) <= _SAMPLE else Random(0).sample(texts, _SAMPLE)
        missed = sorted(characters - set(itertools.chain.from_iterable(sample)))
        saved, escapes = io.BytesIO(), str.maketrans(_RESERVED, _STAND_INS)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(remove_cjk_spaces(text).translate(escapes) for text in [*sample, *missed]),
            model_writer=saved,
            model_type="bpe",
            vocab_size=max(size, len(_CONTROL) + len(characters) + _LEAST_MERGES),
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",  # the default would turn "，" into ","
            max_sentence_length=1 << 16,
            # A placeholder is always one token, with or without a space before it.
            user_defined_symbols=[
                s + one for one in ALL_PLACEHOLDERS if one in characters for s in ("▁", "")
            ],
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            pad_piece=_CONTROL[PAD],
            unk_piece=_CONTROL[UNKNOWN],
            bos_piece=_CONTROL[START],
            eos_piece=_CONTROL[END],
            minloglevel=2,
        )
        return cls(saved.getvalue())

    def __len__(self) -> int:
        return self._model.get_piece_size()

    def save(self) -> bytes:
        return self._model.serialized_model_proto()

    def encode(self, text: str) -> list[int]:
        return self._model.encode(remove_cjk_spaces(self._escaped(text)))

    def decode(self, ids: Sequence[int]) -> str:
        return remove_cjk_spaces(" ".join(self._model.decode(list(ids)).split())).translate(_RESTORE)

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Return each token's text, for display. A token that begins a word has a space in front."""
        pieces = map(self._model.id_to_piece, ids)
        return [
            " " * piece.startswith(("▁", "\n")) + clean(piece.lstrip("▁")).translate(_RESTORE)
            for piece in pieces
        ]

    def unknown(self, text: str) -> list[str]:
        return [
            c
            for c in dict.fromkeys(text)
            if c != " " and self._model.piece_to_id(self._escaped(c)) == UNKNOWN
        ]

    def without_unknown(self, text: str) -> str:
        """Remove unknown characters. UNKNOWN never occurs in training, so it would spoil the output."""
        return " ".join(text.translate(dict.fromkeys(map(ord, self.unknown(text)))).split()) or text

    def _escaped(self, text: str) -> str:
        return text.translate(self._escapes) if self._escapes else text


class Words:
    """A tokeniser that splits text at spaces. Each piece, such as a word or a speech sound, is one token."""

    suffix: ClassVar[str] = "json"
    unit: ClassVar[str] = "words"
    separator: ClassVar[str] = " "

    def __init__(self, saved: bytes) -> None:
        self._tokens = [*_CONTROL, *TypeAdapter(list[str]).validate_python(json.loads(saved))]
        self._ids = {token: index for index, token in enumerate(self._tokens)}

    @classmethod
    def learn(cls, texts: Iterable[str]) -> Self:
        counts = Counter(itertools.chain.from_iterable(map(cls.split, texts)))
        tokens = [token for token, _ in counts.most_common(MAX_WORDS)]
        return cls(json.dumps(tokens).encode())

    @staticmethod
    def split(text: str) -> Sequence[str]:
        return text.split()

    def __len__(self) -> int:
        return len(self._tokens)

    def save(self) -> bytes:
        return json.dumps(self._tokens[len(_CONTROL) :], ensure_ascii=False, indent=0).encode()

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(token, UNKNOWN) for token in self.split(text)]

    def decode(self, ids: Sequence[int]) -> str:
        return clean(self.separator.join(self._tokens[index] for index in ids))

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [self.separator + clean(self._tokens[index]) or " " for index in ids]

    def unknown(self, text: str) -> list[str]:
        return [token for token in self.split(text) if token not in self._ids]

    def without_unknown(self, text: str) -> str:
        return self.separator.join(token for token in self.split(text) if token in self._ids) or text


class Characters(Words):
    """A tokeniser with one token for each character, the space included."""

    unit, separator = "characters", ""

    @staticmethod
    def split(text: str) -> Sequence[str]:
        """Split a text into characters. A Korean syllable gives its letters, of which there are only 67."""
        return _HANGUL.sub(lambda found: unicodedata.normalize("NFD", found[0]), text)


class ToyWords:
    """One token for each word of a toy language. It ignores case, and punctuation that it does not know."""

    suffix: ClassVar[str] = "words"
    unit: ClassVar[str] = "words"

    def __init__(self, saved: bytes) -> None:
        self._words = [*_CONTROL, *saved.decode("utf-8-sig").split()]
        self._ids = {word.lower(): index for index, word in enumerate(self._words)}

    @classmethod
    def learn(cls, texts: Iterable[str], *, punctuation: bool) -> "ToyWords":
        # Capitals sort first, so a word keeps its capital letter only if it never occurs in lower case.
        seen = sorted({word for text in texts for word in _split(text) if punctuation or word.isalnum()})
        spellings = {word.lower(): word for word in seen}
        return cls("\n".join(sorted(spellings.values())).encode())

    def __len__(self) -> int:
        return len(self._words)

    def save(self) -> bytes:
        return "".join(f"{word}\n" for word in self._words[len(_CONTROL) :]).encode()

    def encode(self, text: str) -> list[int]:
        words = _split(text.lower())
        return [self._ids.get(word, UNKNOWN) for word in words if word in self._ids or word.isalnum()]

    def decode(self, ids: Sequence[int]) -> str:
        words = (self._words[index] for index in ids)
        text = "".join(f" {word}" if word.isalnum() else word for word in words).strip()
        text = remove_cjk_spaces(text)
        return text[:1].upper() + text[1:]

    def pieces(self, ids: Sequence[int]) -> list[str]:
        words = (clean(self._words[index]) for index in ids)
        return [word if re.fullmatch(rf"[\W{CJK}]", word) else f" {word}" for word in words]

    def unknown(self, text: str) -> list[str]:
        return [word for word in _split(text) if word.isalnum() and word.lower() not in self._ids]

    def without_unknown(self, text: str) -> str:
        return text  # an unknown word stays, since the grammar around it needs its place filled


KINDS: dict[str, type[Tokenizer]] = {
    "subwords": Subwords,
    "characters": Characters,
    "words": Words,
    "toy": ToyWords,
}


def _split(text: str) -> list[str]:
    """Split a text into words and punctuation marks. Each Chinese character counts as a word."""
    return re.findall(rf"[^\W_{CJK}]+|\S", text)


def batches_by_length(
    lengths: Sequence[int], max_tokens: int, max_rows: int | None = None, order: Iterable[int] | None = None
) -> list[list[int]]:
    """Sort the rows by length, or take them in `order`, and cut them into batches. Padding counts too."""
    batches: list[list[int]] = []
    longest = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__) if order is None else order:
        longest = max(longest, lengths[row])
        if not batches or len(batches[-1]) == max_rows or (len(batches[-1]) + 1) * longest > max_tokens:
            batches.append([])
            longest = lengths[row]
        batches[-1].append(row)
    return batches
