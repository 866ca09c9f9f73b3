import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pandas as pd
import pooch
import pytest

from data_loaders import CATALOGUE, DataError, load
from data_loaders.published.catalogue import CARRIERS
from data_loaders.published.downloads import fetch
from survsel.cohort.origin import DAYS_IN

DEATHS = {"dlbcl": 138, "dlbcl_original": 138, "lung": 24, "dbcd": 79, "chop": 105, "rchop": 60, "vdv": 34, "nsbcd": 38}
GLIOMA = {"glioma_freije": 55, "glioma_phillips": 62, "glioma_nutt": 33, "glioma_ducray": 43}
DEATHS |= GLIOMA
CLASSES = {"ecoli": 8, "glass": 6, "lymphography": 4, "penglung": 7, "waveform": 3, "wine": 3, "zoo": 7}
GAPS = {"breastcancer": 16, "congress": 392, "vote": 287}


@pytest.fixture
def local(request):
    """`load`, skipping the test rather than downloading."""

    def run(name):
        entry = CATALOGUE[name]
        if CARRIERS[entry.carrier].address:
            folder = request.getfixturevalue("shared_data")
            if not all((folder / file).is_file() for file in entry.files):
                pytest.skip(f"SURVSEL_DATA lacks the files of {name}")
        return load(name)

    return run


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_set_has_its_published_counts_and_credit(name, local):
    data = local(name)
    assert data.X.shape == (CATALOGUE[name].samples, CATALOGUE[name].features)
    assert data.X.isna().to_numpy().sum() == GAPS.get(name, 0)
    assert data.is_survival == (name in DEATHS)
    if data.is_survival:
        assert data.y["event"].sum() == DEATHS[name]
        assert data.y.dtype.metadata is None
        assert data.origin.endpoint == {"vdv": "mfs", "nsbcd": None}.get(name, "os")
        longest_years = data.y["time"].max() * DAYS_IN[data.origin.time_unit] / 365.25
        assert 3 < longest_years < 25
    else:
        assert len(set(data.y)) == CLASSES.get(name, 2)
    assert all([data.source, data.citation, data.licence])
    assert data.origin.placeholder_genes == (name in ("dlbcl", "dbcd", "nsbcd"))
    assert data.origin.placeholder_genes == ("placeholders" in str(data.account))


@pytest.mark.parametrize("name", GLIOMA)
def test_glioma_cohorts_equal_copies_prepared_elsewhere(name, local, shared_data):
    data, stem = local(name), shared_data / "cohorts" / name
    if not stem.parent.is_dir():
        pytest.skip("SURVSEL_DATA lacks the prepared cohorts")
    clinical = pd.read_csv(f"{stem}.clinical.csv", index_col=0)
    genes = pd.read_csv(f"{stem}.expression.tsv.gz", sep="\t", index_col=0, keep_default_na=False).T
    assert list(data.X.index) == list(clinical.index)
    assert data.y["time"] == pytest.approx(clinical.pop("OS_MONTHS"), abs=0.001)
    assert (data.y["event"] == clinical.pop("OS_STATUS")).all()
    pd.testing.assert_frame_equal(data.clinical[clinical.columns], clinical, check_dtype=False, check_names=False)
    assert {"HLA-DRA", "NKX2-2", "HGC6.3"} <= set(data.X)
    shared = data.X.columns.intersection(genes.columns)
    assert len(shared) >= genes.shape[1] - 15
    np.testing.assert_allclose(data.X[shared], genes[shared], atol=0.006)
    assert sum(data.account.exclusions.values()) == {"glioma_freije": 4, "glioma_phillips": 23}.get(name, 0)


@pytest.mark.parametrize(
    ("name", "expected"), [("lung", -94.6266), ("dlbcl_original", -691.2623), ("dlbcl", -689.6136)]
)
def test_outcomes_give_the_known_null_likelihood(name, expected, local):
    y = local(name).y
    at_risk = (y["time"] >= y["time"][y["event"], None]).sum(axis=1)
    assert -np.log(at_risk).sum() == pytest.approx(expected, abs=1e-4)


def test_the_two_copies_of_dlbcl_pair_expression_and_outcome_alike(local):
    original, copy = local("dlbcl_original"), local("dlbcl")
    twin = np.corrcoef(original.X, copy.X)[:240, 240:].argmax(axis=1)
    assert (original.y["event"] == copy.y["event"][twin]).all()
    assert original.y["time"] == pytest.approx(copy.y["time"][twin], abs=0.002)


def test_vdv_has_the_papers_design_of_metastasis_within_five_years():
    y = load("vdv").y
    assert ((y["time"] < 5) == y["event"]).all()


def test_m_of_n_follows_its_rule(local):
    data = local("m_of_n")
    assert ((data.X[["f1", "f3", "f5", "f7", "f9", "f11"]].sum(axis=1) >= 3) == (data.y == 2)).all()


def test_chop_and_rchop_share_probes_but_no_patient():
    chop, rchop = load("chop").X, load("rchop").X
    assert chop.columns.equals(rchop.columns)
    assert chop.index.intersection(rchop.index).empty


def test_unknown_name_lists_the_known():
    with pytest.raises(DataError, match="dlbcl, dlbcl_original"):
        load("dlbc")


def test_importing_the_package_does_not_import_pandas():
    code = "import sys; from data_loaders import DataError; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The folder that a loopback server offers, and its address. The cache starts empty."""
    folder = tmp_path / "served"
    folder.mkdir()
    monkeypatch.delenv("SURVSEL_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as served:
        Thread(target=served.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{served.server_port}/"
        served.shutdown()


def test_a_file_is_downloaded_once(shared_data, server):
    folder, address = server
    content = (shared_data / "uci/Zoo.csv").read_bytes()
    (folder / "Zoo.csv").write_bytes(content)
    fetch("uci/Zoo.csv", address)
    (folder / "Zoo.csv").unlink()
    assert fetch("uci/Zoo.csv", address).read_bytes() == content


def test_failed_download_says_which_file_to_put_where(server):
    with pytest.raises(DataError, match=r"uci/Zoo\.csv in a folder .* SURVSEL_DATA"):
        fetch("uci/Zoo.csv", server[1])


def test_changed_files_are_refused_and_not_cached(server, tmp_path, monkeypatch):
    folder, address = server
    (folder / "Zoo.csv").write_text("1,2\n")
    with pytest.raises(DataError, match="wrong checksum"):
        fetch("uci/Zoo.csv", address)
    assert not list(tmp_path.glob("cache/uci/*"))
    folder.rename(tmp_path / "uci")
    monkeypatch.setenv("SURVSEL_DATA", str(tmp_path))
    with pytest.raises(DataError, match="expected checksum"):
        fetch("uci/Zoo.csv", address)
