"""The ready corpus europarl, from a zip that is built here."""

import gzip
import hashlib
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from mtattn.corpus.download import CORPORA, as_written

INNER = "comtrans/alignment-en-fr.txt"
PAIRS = [
    (f"Item {n} is on today ' s agenda .", f"Le point {n} est à l' ordre du jour .") for n in [*range(60), 0]
]
SAMPLE = "".join(f"{english}\r\n{french}\r\n0-0\r\n" for english, french in PAIRS).encode("latin-1")


@pytest.fixture
def mirror(cli, monkeypatch):
    checksums = {Path(INNER).name: hashlib.sha256(SAMPLE).hexdigest()}
    monkeypatch.setitem(CORPORA, "europarl", replace(CORPORA["europarl"], url="home", sha256=checksums))
    for folder in ("home", "comtrans"):
        Path(folder).mkdir()
    Path(INNER).write_bytes(SAMPLE)
    with zipfile.ZipFile("home/comtrans.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("comtrans/README", "Other files are ignored.")
        archive.write(INNER)


@pytest.mark.parametrize(
    "origin", [[], ["--from=home/comtrans.zip"], ["--from=comtrans"], ["--from=."], [f"--from={INNER}"]]
)
def test_it_comes_from_the_zip_or_the_file_and_each_sentence_is_kept_once(cli, mirror, origin):
    result = cli("data", "fetch", "europarl", *origin)
    assert "Koehn" in result.err
    french = gzip.decompress(Path(result.out.strip(), "train.fr.gz").read_bytes()).decode().splitlines()
    assert french == [f"Le point {n} est à l'ordre du jour." for n in range(60)]


def test_the_config_splits_off_its_test(cli, mirror):
    assert cli("data", "sample", "--config=europarl-en-fr").out.count("today's agenda.\tLe point") == 3


@pytest.mark.parametrize(
    ("content", "message"), [(SAMPLE + b"x", "checksum is wrong"), (None, "not a whole zip")]
)
def test_another_file_is_refused_and_not_kept(cli, mirror, content, message):
    with zipfile.ZipFile("other.zip", "w") as archive:
        archive.writestr(INNER if content else "other.txt", content or b"")
    result = cli("data", "fetch", "europarl", "--from=other.zip")
    assert (result.code, message in result.err, [*Path("cache/europarl").iterdir()]) == (1, True, [])


@pytest.mark.parametrize(
    ("language", "tokenised", "written"),
    [
        (
            "en",
            "We don ' t want Europe 's cars ( A5-1 / 2000 ) , do we ?",
            "We don't want Europe's cars (A5-1/2000), do we?",
        ),
        ("en", 'He said : " Stop . "', 'He said: "Stop."'),
        ("en", "Is that ' fair ' ?", "Is that 'fair'?"),
        ("en", "The farmers ' pay rose by 5 % .", "The farmers' pay rose by 5%."),
        ("fr", "Qu' est-ce qu ' il dit aujourd' hui ?", "Qu'est-ce qu'il dit aujourd'hui ?"),
        ("fr", "Au cur de l' uvre , des vux sur le buf .", "Au cœur de l'œuvre, des vœux sur le bœuf."),
    ],
)
def test_the_text_is_as_people_write_it(language, tokenised, written):
    assert as_written(tokenised, language) == written
