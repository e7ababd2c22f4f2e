import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from bcus_zoo.cohorts.downloads import PUBLIC_SETS, PublicSet, RemoteFile, download_set, find_set
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from tests.sample_files import scans, write


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A zipped set on a loopback server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    scans(tmp_path / "source", "wrapper/benign/a.png", "wrapper/malignant/b.png")
    write(tmp_path / "source" / "LICENSE.txt", "CC BY")
    shutil.make_archive(tmp_path / "site" / "set", "zip", tmp_path / "source")
    checksum = hashlib.sha256((tmp_path / "site" / "set.zip").read_bytes()).hexdigest()
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield RemoteFile("set.zip", f"http://127.0.0.1:{server.server_port}/set.zip", checksum)
        server.shutdown()


def fetch(folder, *files):
    return download_set("tiny", folder, sets={"Tiny": PublicSet(files, "")})


def test_a_download_opens_and_is_never_overwritten(tmp_path, served):
    folder = fetch(tmp_path / "data" / "tiny", served)
    assert [case.name for case in read_cohort(folder)] == ["benign/a.png", "malignant/b.png"]
    with pytest.raises(InputError, match="not an empty folder"):
        fetch(folder, served)


def test_a_failed_download_leaves_nothing(tmp_path, served):
    changed = served._replace(name="second.zip", sha256="0" * 64)
    with pytest.raises(InputError, match="checksum"):
        fetch(tmp_path / "data" / "tiny", served, changed)
    with pytest.raises(InputError, match="status 404"):
        fetch(tmp_path / "data" / "tiny", served._replace(url=served.url + ".gone"))
    assert list((tmp_path / "data").iterdir()) == []


def test_names():
    assert find_set("busbra") == "BUS-BRA"
    with pytest.raises(InputError, match="Kaggle"):
        find_set("BUSI")
    with pytest.raises(InputError, match="BUS-BRA, BrEaST, BUS-UCLM"):
        find_set("other")


def test_addresses_and_sums_are_the_recorded_ones(public_data):
    recorded = (public_data / "README.md").read_text(encoding="utf-8")
    assert all(
        f"{file.url} | {file.sha256}" in recorded for files, _ in PUBLIC_SETS.values() for file in files
    )
