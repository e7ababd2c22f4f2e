"""Fetches the public sets from their publishers. This is the package's only download of data."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bcus_zoo.errors import InputError


class RemoteFile(NamedTuple):
    name: str
    url: str
    sha256: str


class PublicSet(NamedTuple):
    files: tuple[RemoteFile, ...]
    credit: str


_ARCHIVE = "https://www.cancerimagingarchive.net/wp-content/uploads/"
_WORKBOOK = "BrEaST-Lesions-USG-clinical-data-Dec-15-2023.xlsx"
PUBLIC_SETS = {
    "BUS-BRA": PublicSet(
        (
            RemoteFile(
                "BUSBRA.zip",
                "https://zenodo.org/records/8231412/files/BUSBRA.zip?download=1",
                "ba3e6ed19cc37c682d8d39e25435bbf8a555a12cb7e641b5f2117685c95580ff",
            ),
        ),
        "CC BY 4.0 and its LICENSE.txt. Gómez-Flores, Gregorio-Calas and Pereira, doi:10.1002/mp.16812",
    ),
    "BrEaST": PublicSet(
        (
            RemoteFile(
                "BrEaST.zip",
                _ARCHIVE + "BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip",
                "c32e49cdfa54042e065582d0cb35978b5fc5e5b5e461b33bf773fb50cfdad355",
            ),
            RemoteFile(
                _WORKBOOK,
                _ARCHIVE + _WORKBOOK,
                "89a8874496a6f1f93960390b963f7369b90f7e72ee08a738f2d17e37f5eff8bf",
            ),
        ),
        "CC BY 4.0. Pawłowska et al., doi:10.1038/s41597-024-02984-z",
    ),
    "BUS-UCLM": PublicSet(
        (
            RemoteFile(
                "BUS-UCLM.zip",
                "https://data.mendeley.com/public-api/zip/7fvgj4jsp7/download/3",
                "7cb15270f1a2c920b4cd89122acc5dd399eae0fe545893a44596676225ac313e",
            ),
        ),
        "CC BY 4.0. Vallez et al., doi:10.17632/7fvgj4jsp7.3",
    ),
}
_BY_HAND = {
    "busi": "BUSI has no working official address. Get Dataset_BUSI_with_GT from Kaggle and unpack it.",
    "udiat": "UDIAT needs a signed licence. Ask its authors for Dataset B and unpack it.",
}


def find_set(name: str, sets: Mapping[str, PublicSet] = PUBLIC_SETS) -> str:
    """The set's name as it is spelt here."""
    wanted = name.casefold().replace("-", "").replace("_", "")
    for known in sets:
        if known.casefold().replace("-", "") == wanted:
            return known
    raise InputError(_BY_HAND.get(wanted, f'"{name}" is not a public set. Choose from {", ".join(sets)}.'))


def download_set(
    name: str, folder: str | Path, *, progress: bool = False, sets: Mapping[str, PublicSet] = PUBLIC_SETS
) -> Path:
    """Fetch, check and unpack a set into a new or empty folder, which appears only once it is whole."""
    files, folder = sets[find_set(name, sets)].files, Path(folder).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Use what is there, or name another with --out.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
            staged = Path(scratch) / "set"
            for file in files:
                fetched = _fetch(file, staged, progress)
                if fetched.suffix == ".zip":
                    shutil.unpack_archive(fetched, staged)
                    fetched.unlink()
            if folder.exists():
                # Not replaced, since it may be the working directory.
                for item in staged.iterdir():
                    item.rename(folder / item.name)
            else:
                staged.rename(folder)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Name another with --out.") from None
    return folder


def _fetch(file: RemoteFile, folder: Path, progress: bool) -> Path:
    import pooch
    import requests

    try:
        return Path(
            pooch.retrieve(file.url, f"sha256:{file.sha256}", file.name, folder, progressbar=progress)
        )
    except requests.RequestException as error:
        cause = f"status {error.response.status_code}" if error.response is not None else "no connection"
        raise InputError(
            f"{file.url} cannot be fetched ({cause}). Try again later, or download and unpack it by hand."
        ) from None
    except ValueError:
        raise InputError(
            f"{file.url} does not have the recorded SHA-256 checksum, so it was discarded. Try again; if it "
            "still differs, the publisher has changed the file, and you can download it by hand."
        ) from None
