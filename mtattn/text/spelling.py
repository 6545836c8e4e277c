"""Compare a typed word with the training text: is it spelt as usual, and did the model ever see it?"""

import unicodedata
from functools import cached_property, lru_cache
from statistics import fmean

from mtattn.text.items import LETTERS, is_unspaced
from mtattn.text.languages import Language
from mtattn.text.lexicon import Lexicon
from mtattn.text.tokenizers import Tokenizer

# Each of these groups holds signs that mean the same, although most differ in Unicode's NFKC form too.
_ALIKE = (".。", ",，、", "?？", "!！", ":：", "-–—‐", "'’‘‚", '"“”„«»')
# These two were chosen on dev data.
_SHORTEST_PART = 3  # letters in each part of a compound word
_SMALL_PIECES = 0.35  # A word looks foreign if its pieces have under this share of a token's mean length.
_LONGEST_PART = 40
_ENDINGS = {"s", "es", "e", "n", "en", "er"}  # of plurals and cases, in several European languages


class Speller:
    def __init__(self, lexicon: Lexicon, tokenizer: Tokenizer, language: Language) -> None:
        self.lexicon, self._tokenizer, self._has_spaces = lexicon, tokenizer, language.has_spaces
        self.can_read, self._pieces = lru_cache(10_000)(self._can_read), lru_cache(10_000)(self._count_pieces)

    # Characters

    def _can_read(self, character: str) -> bool:
        if character in "()[]（）" and not self.lexicon.has_brackets:
            return False
        return self._tokenizer.unit != "characters" or not self._tokenizer.unknown(character)

    def folded(self, character: str) -> str:
        """Return a known form of a character that the model cannot read, such as "ff" for "ﬀ"."""
        if unicodedata.category(character) in ("No", "So"):  # 10² must not become 102.
            return character
        alike = next((group for group in _ALIKE if character in group), "")
        forms = [unicodedata.normalize("NFKC", character), *alike]
        return next((form for form in forms if all(map(self.can_read, form))), character)

    # Letter case

    def is_caseless(self, text: str) -> bool:
        """Tell whether all the words of a text are typed alike, so that their case says nothing."""
        is_lower = text.islower() and self.lexicon.starts_with_capital
        return self._has_spaces and (is_lower or text.isupper() or (text.istitle() and text.count(" ") > 1))

    def usual(self, word: str, is_caseless: bool) -> str:
        """Return the word in the letter case that the model knows."""
        if spellings := self._spellings(word):
            return word if word in spellings and not is_caseless else spellings[0]
        # The tokeniser cuts a familiar spelling into fewer pieces.
        best = min([word.lower(), word.capitalize(), word], key=self._pieces)
        is_better = self._pieces(best) < self._pieces(word) and (word.isupper() or self._pieces(best) == 1)
        return best if is_caseless or is_better else word

    def is_title(self, word: str) -> bool:
        """Tell whether a word may be a title such as "Mr": it is short, and it always has a capital."""
        return 1 < len(word) < 4 and word.istitle() and self._spellings(word) == [word]

    def is_odd_capital(self, word: str) -> bool:
        return word.istitle() and self.lexicon.has_all_words and word not in self._spellings(word)

    # Unseen words

    def is_name(self, word: str, spelt: str, is_caseless: bool) -> bool:
        """Tell whether a word should be copied, since the model could only invent a translation for it."""
        if self._spellings(word):
            return False
        if is_unspaced(word):  # In Chinese text, such a word is a whole phrase.
            return self._has_spaces and not all(map(self.can_read, word))
        may_be_name = is_caseless or word != word.lower() or not self._has_spaces
        return not all(map(self.can_read, spelt)) or (may_be_name and not self._has_known_parts(spelt))

    def unseen(self, text: str) -> list[str]:
        """List the words of a text that were not in training, if the run recorded that."""
        words = LETTERS.findall(text) if self.lexicon.has_all_words else []
        unseen = (word for word in words if not (self._spellings(word) or is_unspaced(word)))
        return [word for word in unseen if not self._spellings(unicodedata.normalize("NFKC", word))]

    def _has_known_parts(self, word: str) -> bool:
        """Tell whether a word is two known words, as the German "Strandball" is, or has only a new ending."""
        if not self.lexicon.has_all_words:
            return len(word) < 3 or len(word) > _SMALL_PIECES * self._token_length * self._pieces(word)
        for cut in range(_SHORTEST_PART, min(len(word), _LONGEST_PART)):
            head, tail = word[:cut], word[cut:]
            if len(tail) < _SHORTEST_PART:
                if len(head) > _SHORTEST_PART and tail in _ENDINGS and self._spellings(head):
                    return True
            elif self._spellings(tail) and (self._spellings(head) or self._spellings(head.removesuffix("s"))):
                return True
        return False

    @cached_property
    def _token_length(self) -> float:
        return fmean(len(piece.strip()) for piece in self._tokenizer.pieces(range(len(self._tokenizer))))

    def _spellings(self, word: str) -> list[str]:
        return self.lexicon.spellings.get(word.casefold(), [])

    def _count_pieces(self, word: str) -> int:
        """Count the tokens of a word. A word with an unknown character counts as many."""
        return len(self._tokenizer.encode(word)) + len(word) * bool(self._tokenizer.unknown(word))
