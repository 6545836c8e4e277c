"""The test sentences that a command's flags name. The commands import this when they run."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from mtattn.config.schema import AlignedFiles, column_pair
from mtattn.corpus.reading import Reading, describe, read_held_out, read_sentences, read_translations
from mtattn.errors import UserError, parsed
from mtattn.evaluation.test_set import Scoring, TestSet
from mtattn.runs.folders import newest_run
from mtattn.runs.run import Run, is_pretrained
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding
from mtattn.text.pairs import HeldOut, Pair, kept_pairs
from mtattn.text.tokenizers import TooLongError
from mtattn.translators.loading import LoadOptions
from mtattn.translators.profile import Profile, RunProfile

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GivenTest:
    files: Path | AlignedFiles | None  # without any, a run has its own
    reading: Reading
    more_references: Sequence[Path] = ()
    sizes: Sequence[int] = ()  # of the groups to join
    has_references: bool = True  # or else `files` holds sources alone

    @classmethod
    def from_options(
        cls,
        source: Path | None,
        references: Sequence[Path | None] | None,
        pairs: Path | None,
        columns: str | None,
        encoding: str,
        join: str | None = None,
    ) -> "GivenTest":
        named, sizes = list(filter(None, references or [])), read_numbers("--join", join) or []
        is_half = (named and not source) or (source and not named and not sizes)
        if is_half or (source and pairs) or (columns and not pairs):
            raise UserError("give --source together with --reference, or else --pairs with any --columns.")
        try:
            reading = Reading(read_encoding(encoding), column_pair(columns) if columns else None)
        except ValueError as error:
            raise UserError(f'--columns is "{columns}". {error}') from None
        if source and named:
            return cls(AlignedFiles(source=source, target=named[0]), reading, named[1:], sizes)
        return cls(source or pairs, reading, (), sizes, has_references=not source)

    def pairs(self, languages: Languages) -> list[Pair] | None:
        if isinstance(self.files, Path) and not self.has_references:
            return [Pair(source, "") for source in read_sentences(self.files, self.reading.encoding)]
        return kept_pairs(read_held_out(self.files, languages, self.reading)) if self.files else None

    def held_out(self, languages: Languages) -> HeldOut | None:
        if (pairs := self.pairs(languages)) is None:
            return None
        test = HeldOut.of(pairs, merge=isinstance(self.files, Path))
        for path in self.more_references:
            more = read_translations(path, self.reading.encoding, test)
            test = replace(test, references=[(*a, b) for a, b in zip(test.references, more, strict=True)])
        return test

    def benchmark(self, profile: Profile, scoring: Scoring, edges: Sequence[int] | None = None) -> TestSet:
        if not self.has_references and (scoring.metric.name != profile.metric or scoring.metric.lowercase):
            raise UserError(
                "without --reference there is nothing to score. Leave out --metric and --lowercase."
            )
        return TestSet.from_options(profile, scoring, self.held_out(scoring.languages), edges, self.sizes)

    def profile_for_hypotheses(self, folder: Path | None, options: LoadOptions, split: bool) -> Profile:
        """Outputs from files need no model: only the languages, and perhaps a run's test pairs."""
        if self.sizes or split or options.prefix is not None:
            raise UserError("--join, --split-sentences and --prefix need a model, and --hypotheses has none.")
        if folder and is_pretrained(folder):
            raise UserError(
                f"--hypotheses are scored as they are, so {folder} would do nothing. Leave it out."
            )
        if options.device != "auto":
            log.warning("--device has no effect on --hypotheses")
        if options.languages and self.files and not folder:
            return Profile("--hypotheses", Languages.named(*options.languages))
        if options.languages:
            raise UserError(
                "--languages takes two tags, such as de,en, with --hypotheses and test files but no run."
            )
        if self.files and not folder:
            raise UserError(
                "say which languages these are, as in --languages de,en, or name a run that has them."
            )
        return RunProfile(Run.open(folder or newest_run(), options.allow_import))

    def outputs(self, paths: Sequence[Path], benchmark: TestSet) -> dict[str, list[str]]:
        return {str(path): read_translations(path, self.reading.encoding, benchmark.test) for path in paths}

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except TooLongError as error:
            raise UserError(f"{describe(self.files) if self.files else 'the test pairs'}: {error}") from None


def read_encoding(name: str) -> "Encoding":
    from mtattn.config.schema import encoding_name
    from mtattn.text.lines import Encoding, codec_of

    try:
        encoding = Encoding(encoding_name(name))
        codec_of(b"", encoding)
        return encoding
    except ValueError as error:
        raise UserError(f'--encoding is "{name}". {error}') from None


def read_list(flag: str, text: str, read: Callable[[str], int]) -> list[int]:
    from mtattn.config.schema import split_list

    return [parsed(flag, word, read) for word in split_list(text) or [""]]


def read_numbers(flag: str, text: str | None) -> list[int] | None:
    from mtattn.config.schema import whole_number

    return None if text is None else read_list(flag, text, whole_number)
