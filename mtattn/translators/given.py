"""Translations that the user supplies: from a Python function, or finished in a file."""

from collections.abc import Iterable

from mtattn.corpus.reading import read_translations
from mtattn.errors import UserError, counted, shortened
from mtattn.files import at_home
from mtattn.text.lines import Encoding, clean
from mtattn.text.pairs import HeldOut
from mtattn.translators.base import Decoding, Function, Hypothesis, LoadOptions, Place, Profile, Translator


class PythonFunction(Translator):
    """A function from a list of sentences to a list of their translations."""

    def __init__(self, function: Function, options: LoadOptions) -> None:
        name = getattr(function, "__name__", type(function).__name__)
        super().__init__(Profile(name, options.stated_languages))
        self._function = function

    def _rank(self, sentences: list[str], places: list[Place], decoding: Decoding) -> list[list[Hypothesis]]:
        answer = self._function(list(sentences))
        is_list = isinstance(answer, Iterable) and not isinstance(answer, str)
        outputs = list(answer) if is_list else []
        if not (is_list and all(isinstance(output, str) for output in outputs)):
            raise UserError(
                f"{self.profile.name} returned {shortened(repr(outputs or answer))}. It must take a list of "
                "sentences, and return a list of strings."
            )
        if len(outputs) != len(sentences):
            raise UserError(
                f"{self.profile.name} returned {counted(len(outputs), 'translation')} for "
                f"{counted(len(sentences), 'sentence')}. It must return one for each, in the same order."
            )
        return [[Hypothesis(clean(output))] for output in outputs]


class Outputs(Translator):
    """A file with the translations of one test. It cannot translate anything else."""

    def __init__(self, name: str, options: LoadOptions) -> None:
        super().__init__(Profile(name, options.stated_languages))
        self._path = at_home(name)

    def read(self, test: HeldOut, encoding: Encoding) -> list[Hypothesis]:
        return [*map(Hypothesis, read_translations(self._path, encoding, test))]

    def refusal(self, wanted: str) -> UserError:
        return UserError(
            f"{wanted} needs a system that can translate, and {self.profile.name} is a file of finished "
            'translations. Name a run, hf:NAME or "cmd:PROGRAM".'
        )

    def _rank(self, sentences: list[str], places: list[Place], decoding: Decoding) -> list[list[Hypothesis]]:
        raise self.refusal("new text")
