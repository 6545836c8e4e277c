import pytest

from mtattn.config.schema import AlignedFiles
from mtattn.corpus.reading import ReadOptions, read_parts
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding

EN_DE = Languages.named("en", "de")


@pytest.fixture
def ledger(tmp_path):
    """Of one table, or of two aligned files, with these contents."""

    def ledger(*contents, name="pairs.tsv", encoding="utf-8", languages=EN_DE, columns=None):
        paths = [tmp_path / name] if len(contents) == 1 else [tmp_path / "a.en", tmp_path / "a.de"]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        files = paths[0] if len(paths) == 1 else AlignedFiles(source=paths[0], target=paths[1])
        return read_parts(
            {"train": files}, languages, ReadOptions(Encoding(encoding, "data.encoding"), columns)
        )["train"][0]

    return ledger


@pytest.fixture
def read(ledger):
    return lambda *contents, **options: ledger(*contents, **options).kept
