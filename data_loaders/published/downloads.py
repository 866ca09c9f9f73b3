"""Finds the file of a named data set: in ``SURVSEL_DATA``, in the cache, or at its pinned address."""

import os
from pathlib import Path

import pooch

from data_loaders.published.catalogue import CHECKSUMS
from survsel.errors import DataError

TIMEOUT_SECONDS = 10


def fetch(file: str, address: str) -> Path:
    """A checked local copy of ``file``, such as ``uci/Zoo.csv``, downloaded from under ``address`` if need be."""
    checksum, url = CHECKSUMS[file], address + Path(file).name
    folder = os.environ.get("SURVSEL_DATA")
    if folder and (given := Path(folder, file).expanduser()).is_file():
        if pooch.file_hash(str(given)) != checksum:
            raise DataError(f"{given} does not have the expected checksum. Replace it with {url}.")
        return given
    cached = Path(pooch.os_cache("survsel"), file)
    try:
        pooch.retrieve(
            url, checksum, cached.name, cached.parent, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        )
    except (OSError, ValueError) as error:
        cause = "it arrived with the wrong checksum" if "SHA256" in str(error) else type(error).__name__
        raise DataError(
            f"Could not download {cached.name} ({cause}). Get {url} on another machine and save it as {cached}, "
            f"or as {file} in a folder that the environment variable SURVSEL_DATA names."
        ) from error
    return cached
