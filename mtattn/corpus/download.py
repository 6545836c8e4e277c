"""The public corpora that mtattn can download, and how Europarl is turned back into ordinary text."""

import gzip
import logging
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from mtattn.config.schema import AlignedFiles, DataConfig
from mtattn.errors import UserError, listing, suggest
from mtattn.files import check_writable, expand_home, write_atomically
from mtattn.text.languages import Languages

# The Europarl sample is in Latin-1, which has no œ, so "cœur" became "cur". This finds where œ is missing.
_LOST_LIGATURE = r"\b((?:man)?(?=uvr)|v(?=ux\b)|c(?=urs?\b)|b?(?=ufs?\b)|n(?=uds?\b))"
_RULES = {
    "en": [(r" ' ?(s|t|d|m|ll|re|ve)\b| '(s)\b", r"'\1\2"), (r" ([;:?!%])", r"\1")],
    "fr": [
        (r"(?i)\b([cdjlmnst]|\w*qu|aujourd) ?' ", r"\1'"),
        (_LOST_LIGATURE, r"\1œ"),
    ],
}
_FOR_BOTH = [
    (r" \xad ", " - "),  # A soft hyphen stands for a dash.
    (r'" ([^"]*?) "', r'"\1"'),
    (r"(?<!\S)' (.*?) '(?!\w)", r"'\1'"),
    (r"s '(?!\w)", "s'"),
    (r" ([.,)\]])", r"\1"),
    (r"([(\[]) ", r"\1"),
    (r" / ", "/"),
]

log = logging.getLogger(__name__)
_LARGEST_IN_ARCHIVE = 100_000_000  # bytes. A larger file is cut short, and so fails its checksum.


def convert_europarl(sample: bytes) -> dict[str, list[str]]:
    """Return the English and French sentences of the ComTrans sample of Europarl.

    It has three lines for each pair. A repeated sentence is kept once, or it would fill the test set.
    """
    lines = sample.decode("latin-1").split("\n")
    pairs: dict[str, str] = {}
    for english, french in zip(lines[0::3], lines[1::3], strict=False):
        pairs.setdefault(as_written(english, "en"), as_written(french, "fr"))
    return {"en": list(pairs), "fr": list(pairs.values())}


def as_written(tokenised: str, language: str) -> str:
    """Undo a sentence's tokenisation. Runs hold a checksum of the result, so the rules must never change."""
    text = tokenised.strip()
    for pattern, replacement in [*_RULES[language], *_FOR_BOTH]:
        text = re.sub(pattern, replacement, text)
    return text


@dataclass(frozen=True)
class ReadyCorpus:
    credit: str
    terms: str
    url: str
    languages: tuple[str, ...]
    # The start of the file names for "train", "dev" and "test". A file is called STEM.LANGUAGE.gz.
    # If "dev" or "test" is missing, that data is split off from the training data.
    stems: dict[str, str]
    sha256: dict[str, str]  # the checksum of each file, by its name
    archive: str | None = None  # the zip that holds the files, if they do not come one by one
    convert: Callable[[bytes], dict[str, list[str]]] | None = (
        None  # turns the corpus's single file into the lines of each language
    )


CORPORA = {
    "multi30k": ReadyCorpus(
        credit="Elliott, Frank, Sima'an and Specia "
        "(Multi30K: Multilingual English-German Image Descriptions, 2016)",
        terms="for non-commercial research and education",
        url="https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/",
        languages=("de", "en"),
        stems={"train": "train", "dev": "val", "test": "test_2016_flickr"},
        sha256={
            "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
            "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
            "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
            "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
            "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
            "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
        },
    ),
    "europarl": ReadyCorpus(
        credit="Koehn (Europarl: A Parallel Corpus for Statistical Machine Translation, 2005)",
        terms="taken from Reinhard Rapp's ComTrans sample, which NLTK distributes with his permission",
        url="https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/",
        languages=("en", "fr"),
        stems={"train": "train"},
        sha256={"alignment-en-fr.txt": "c82285c60c0e59734bed7d78e70c3beab3c83233bc23e75148e2520e748a2c17"},
        archive="comtrans.zip",
        convert=convert_europarl,
    ),
}


def ready_files(config: DataConfig, languages: Languages) -> dict[str, AlignedFiles]:
    """Return the files of each part of `data.corpus`, after downloading those that are missing."""
    name = config.corpus or ""
    corpus, source, target = _find(name), languages.source.tag, languages.target.tag
    if source == target or not {source, target} <= set(corpus.languages):
        raise UserError(
            f"{name} has {listing(corpus.languages, 'and')}. Set the two data languages to those."
        )
    folder = fetch(name)
    return {
        part: AlignedFiles(source=folder / f"{stem}.{source}.gz", target=folder / f"{stem}.{target}.gz")
        for part, stem in corpus.stems.items()
    }


def fetch(name: str, origin: str | None = None) -> Path:
    """Get the files that are not yet in the cache, from `origin` or the usual URL. Return their folder."""
    import pooch  # slow to import, and seldom needed

    corpus = _find(name)
    folder = cache_folder() / name
    log.info(f"{name} is by {corpus.credit}. It is {corpus.terms}.")
    pooch.get_logger().setLevel(logging.ERROR)
    origin = origin or corpus.url
    remote = origin.lower().startswith(("http://", "https://"))
    download: Callable[..., Any] = (
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=30) if remote else _copy
    )
    if not all((folder / file).is_file() for file in corpus.sha256):
        check_writable(folder, "That is the cache. Name another folder in the variable MTATTN_DATA.")
    for file, checksum in corpus.sha256.items():
        address = _address(origin, remote, file, corpus.archive)
        get = (
            partial(_from_archive, download, file)
            if corpus.archive and not address.endswith(file)
            else download
        )
        try:
            # pooch keeps a file only if its checksum is right, and does not download such a file again.
            pooch.retrieve(address, checksum, file, folder, downloader=get)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError):
            raise _failure(name, address, f"it is not a whole zip file that holds {file}") from None
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = (
                f"HTTP status {status}" if status else error.strerror or "the connection failed or broke off"
            )
            raise _failure(name, address, cause) from None
        except ValueError:
            raise _failure(
                name, address, "its checksum is wrong, so it is cut short or another file"
            ) from None
    if corpus.convert:
        _convert(corpus.convert, folder / next(iter(corpus.sha256)), corpus)
    return folder


def _address(origin: str, remote: bool, file: str, archive: str | None) -> str:
    """Return where to fetch a file. `origin` may be a zip that has it, or the folder of either."""
    if remote:
        return (
            origin
            if archive and origin.lower().endswith(".zip")
            else f"{origin.rstrip('/')}/{archive or file}"
        )
    folder = expand_home(origin)
    places = [folder / Path(archive).stem / file, folder / archive, folder] if archive else []
    return str(next((place for place in [folder / file, *places] if place.is_file()), folder / file))


def _from_archive(
    download: Callable[..., Any], file: str, address: str, destination: str, owner: object
) -> None:
    download(address, destination, owner)
    with zipfile.ZipFile(destination) as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        with archive.open(members[file]) as member:
            content = member.read(_LARGEST_IN_ARCHIVE)
    Path(destination).write_bytes(content)


def _convert(convert: Callable[[bytes], dict[str, list[str]]], original: Path, corpus: ReadyCorpus) -> None:
    paths = {tag: original.with_name(f"{corpus.stems['train']}.{tag}.gz") for tag in corpus.languages}
    if not all(path.is_file() for path in paths.values()):
        for tag, lines in convert(original.read_bytes()).items():
            write_atomically(paths[tag], gzip.compress("".join(f"{line}\n" for line in lines).encode(), 6))


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("MTATTN_DATA") or pooch.os_cache("mtattn")).expanduser()


def _find(name: str) -> ReadyCorpus:
    if name not in CORPORA:
        raise UserError(f'there is no ready corpus "{name}". {suggest(name, CORPORA)}')
    return CORPORA[name]


def _copy(path: str, destination: str, _: object) -> None:
    shutil.copyfile(path, destination)


def _failure(name: str, address: str, cause: str) -> UserError:
    return UserError(
        f"cannot fetch {address}: {cause}. Try again, or name a mirror or a folder that has the files: "
        f"mtattn data fetch {name} --from FOLDER_OR_URL"
    )
