"""Public corpora that mtattn can download."""

import logging
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtattn.config.schema import AlignedFiles, DataConfig
from mtattn.errors import UserError, listing, suggest
from mtattn.files import at_home, check_writable
from mtattn.text.languages import Languages

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadyCorpus:
    credit: str
    terms: str
    url: str
    languages: tuple[str, ...]
    stems: dict[str, str]  # by part; a file is STEM.LANGUAGE.gz
    sha256: dict[str, str]  # by file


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
    )
}


def ready_files(config: DataConfig, languages: Languages) -> dict[str, AlignedFiles]:
    """The files of `data.corpus` by part, downloaded if need be."""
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
    """Get the files that the cache lacks, from their home or from `origin`, and return their folder."""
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
        address = f"{origin.rstrip('/')}/{file}" if remote else str(at_home(origin) / file)
        try:
            # pooch keeps a file only once its checksum is right, and leaves such a file alone.
            pooch.retrieve(address, checksum, file, folder, downloader=download)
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
    return folder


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
