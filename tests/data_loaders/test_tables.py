"""From bytes to a Table: dialects, kinds of file, and GEO's cells."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_loaders import Account, DataError, read_cohort
from data_loaders.files import columns, formats
from data_loaders.files.formats import read_table
from data_loaders.files.geo import pairs_in
from data_loaders.files.text import Dialect


@pytest.fixture
def table(save):
    return lambda content, **dialect: read_table(save("t.csv", content), Account(), Dialect(**dialect))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [0, 2])
@pytest.mark.parametrize("prose", ["Kept at 4 C for 12 h, then 2 washes of 5 min", "5' end; 3 | 4 " * 200, "a\nb c d"])
def test_prose_never_decides_the_separator(separator, quoting, prose, table, outcome):
    read = table(outcome.assign(protocol=prose).to_csv(sep=separator, quoting=quoting))
    assert read.columns == ["time", "event"]
    assert read.text["protocol"] == [prose.strip()] * 12


@pytest.mark.parametrize("separator", ",\t")
def test_bars_in_gene_names_are_no_separator(separator, table):
    frame = pd.DataFrame(np.random.default_rng(0).exponential(99, (40, 300)).round(2))
    frame = frame.rename(index=lambda row: f"G{row}|{row}", columns=lambda column: f"TCGA-AB-{column:04}")
    assert (table(frame.to_csv(sep=separator)).values == frame.to_numpy()).all()


def test_a_dialect_overrides_what_would_be_found(table):
    content = "sample:time\nZoë:1,040\nB:130\n".encode("mac-roman")
    read = table(content, encoding="mac-roman", separator=":", decimal=",")
    assert read.text == {"sample": ["Zoë", "B"]}
    assert read.values.tolist() == [[1.04], [130]]
    assert Dialect(separator="tab").delimiter == Dialect(separator="\\t").delimiter == "\t"


@pytest.mark.parametrize("wrong", [{"encoding": "klingon"}, {"encoding": "hex"}, {"separator": ";;"}, {"decimal": ";"}])
def test_an_impossible_dialect_is_refused(wrong):
    with pytest.raises(DataError, match=next(iter(wrong))):
        Dialect(**wrong)


@pytest.mark.parametrize("word", ["Müller", "Gène è", "São", "µ"])
def test_mac_roman_keeps_its_numbers_or_asks_for_the_encoding(word, table, outcome):
    content = outcome.assign(site=word).to_csv().encode("mac-roman")
    if word == "Gène è":  # Its bytes mean nothing in Windows-1252.
        with pytest.raises(DataError, match="--encoding"):
            table(content)
    else:
        assert (table(content).values == outcome.to_numpy()).all()


CELLS = st.sampled_from(["1.5", " 2", "+3e-2", "-.5", "7.", "", "NA", "nUll", "\N{MINUS SIGN}4", "inf", "0x1", "1,5"])


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3), st.sampled_from(".,"))
def test_arrow_and_the_csv_module_read_a_block_alike(rows, mark):
    rows = [["g", *row] for row in rows]
    blocks = rows, "".join("\t".join(row) + "\n" for row in rows)
    header = ["gene", "a", "b"]
    split, parsed = (columns.build_table("t", header, [["g", "1", "2"]], [block], "\t", mark) for block in blocks)
    np.testing.assert_array_equal(split.values, parsed.values)
    assert (split.text, split.strays) == (parsed.text, parsed.strays)


@pytest.mark.parametrize("genes", [50, 6_000])
def test_a_word_in_a_late_block_is_placed_in_narrow_and_wide_tables(genes, table, monkeypatch):
    monkeypatch.setattr(formats, "FIRST_BLOCK", 100)
    monkeypatch.setattr(formats, "BLOCK", 1000)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, genes))).add_prefix("g").add_prefix("P", axis=0)
    frame.iloc[15, 40] = np.nan
    read = table(frame.to_csv(na_rep="low"))
    np.testing.assert_array_equal(read.values, frame)
    assert read.strays == {(15, 40): "low"}


def test_an_unclosed_quotation_mark_in_a_late_block_swallows_no_rows(table, outcome, monkeypatch):
    monkeypatch.setattr(formats, "FIRST_BLOCK", 10)
    text = outcome.assign(site=[*"abcdefgh", "left", *"ijk"]).to_csv()
    with pytest.raises(DataError, match="quotation mark"):
        table(text.replace("left", '"left'))


def archive(kind):
    content = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(content, "w") as packed:
            packed.writestr("genes.csv", "a,b\n")
    else:
        with tarfile.open(fileobj=content, mode=kind) as packed:
            packed.addfile(tarfile.TarInfo("genes.csv"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (archive("zip"), "zip archive of genes.csv"),
        (archive("w"), "tar archive"),
        (archive("w:gz"), "tar archive"),
        (gzip.compress(b"^DATABASE = GeoMiame\n!Database_name = GEO\n"), "SOFT"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "cannot be read"),
        (gzip.compress(b"\x89HDF"), "compressed"),
    ],
    ids=["zip", "tar", "tar.gz", "soft", "cut rda", "h5ad.gz"],
)
def test_other_kinds_of_file_are_named_for_what_they_are(content, kind, table):
    with pytest.raises(DataError, match=kind):
        table(content)


@pytest.mark.parametrize(
    ("cell", "pairs"),
    [
        ("Side: left; Age: 50; DFS_Time: 830;", [("Side", "left"), ("Age", "50"), ("DFS_Time", "830")]),
        ("age, years:50,sex:F", [("age, years", "50"), ("sex", "F")]),
        ("Clinical info: Follow up years: 2.1", [("Follow up years", "2.1")]),
        ("Relapse: status: 1", [("Relapse status", "1")]),
        ("event (0: alive; 1: dead): 1", [("event (0: alive; 1: dead)", "1")]),
        ("age: 50; os (alive: 0, dead: 1): 1", [("age", "50"), ("os (alive: 0, dead: 1)", "1")]),
        ("status: 1:DECEASED", [("status", "1:DECEASED")]),
        ("time: 12,5", [("time", "12,5")]),
        ("tissue: colon, left; see http://a.b", [("tissue", "colon, left; see http://a.b")]),
        ("tumour", []),
    ],
)
def test_pairs_in_a_cell(cell, pairs):
    assert pairs_in(cell) == pairs


@pytest.mark.parametrize(
    ("folder", "events"), [("csv-with-prose-split-at-spaces", 16), ("geo-packed-characteristics", 20)]
)
def test_ordinary_files_once_refused(faults, folder, events):
    data = read_cohort(*sorted((faults / folder).iterdir(), reverse=True))
    assert (len(data.X), data.y["event"].sum()) == (30, events)
