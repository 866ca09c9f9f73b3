import bz2
import gzip
import hashlib
import lzma
from datetime import datetime
from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from data_loaders import DataError, read_cohort
from data_loaders.files import tables


def test_r_writers(run_r, save, X, outcome, assert_clean, tmp_path):
    save("x.csv", X.T)
    save("y.csv", outcome)
    run_r(
        """x <- read.csv("x.csv", row.names = 1); y <- read.csv("y.csv"); y$event <- y$event == 1
        write.csv(x, "x1"); write.csv2(x, "x2"); write.table(x, "x3"); write.table(x, "x4", sep = "\t", quote = FALSE)
        write.csv(y, "y1"); write.csv2(y, "y2"); write.table(y, "y3"); write.table(y, "y4", row.names = FALSE)
        write.csv(cbind(y, t(x)), "named"); write.csv(cbind(y, t(x), row.names = NULL), "numbered")""",
        tmp_path,
    )
    for form in "1234":
        assert_clean(read_cohort(tmp_path / f"x{form}", tmp_path / f"y{form}"))
    assert_clean(read_cohort(tmp_path / "named"))
    assert_clean(read_cohort(tmp_path / "numbered"))


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_whole_or_refused(module, read, X, assert_clean):
    content = module.compress(X.T.to_csv().encode())
    data = read(content)
    assert_clean(data)
    assert data.account.to_dict()["files"][0]["sha256"] == hashlib.sha256(content).hexdigest()
    with pytest.raises(DataError, match=r"expression\.csv cannot be read"):
        read(content[:-20])


@pytest.mark.parametrize(
    "above", ["Cohort of May,,\n,,\n", "Exported by,lab\nRows,12\n\n", "sep=,\n", "# a, b, c\n#d\n", ",Outcome,\n", "#"]
)
def test_lines_above_the_header(above, read, outcome, assert_clean):
    assert_clean(read(clinical=above + outcome.to_csv() + ",,\n\n"))


@pytest.mark.parametrize("name", ["Gène è", "µ", "Дату", "打虎", "70 ℃", "é1"])
def test_valid_utf_8_is_never_read_as_another_encoding(name, read, X):
    assert read(X.rename(columns={"TP53": name}).to_csv(sep="|", decimal=",")).X.columns[0] == name


def test_accent_far_into_a_large_windows_file(read, X):
    genes = pd.DataFrame(1.25, [*(f"G{number}" for number in range(12_000)), "Gène"], X.index)
    assert read(genes.to_csv().encode("cp1252")).X.columns[-1] == "Gène"


@pytest.mark.parametrize(("separator", "time"), [(",", '"1,040"'), (";", "1.040"), ("\t", "1,040"), ("\t", "1.040")])
def test_thousands_separators_are_never_read_as_decimals(separator, time, read, outcome):
    with pytest.raises(DataError, match="thousands separator"):
        read(clinical=outcome.to_csv(sep=separator).replace("1040", time))


def test_fixed_three_decimals_after_a_comma(read, X, assert_clean):
    assert_clean(read(X.T.to_csv(sep="\t", decimal=",", float_format="%.3f")))


def series_matrix(X, outcome):
    def line(*cells):
        return "\t".join(f'"{cell}"' if place else cell for place, cell in enumerate(cells)) + "\n"

    facts = [[f"os time: {row.time}", f"os event: {row.event}", ""] for row in outcome.itertuples()]
    facts[2] = ["note: at 10:30", *facts[2][:2]]
    described = "".join(line("!Sample_characteristics_ch1", *cells) for cells in zip(*facts, strict=True))
    table = X.T.to_csv(sep="\t", index_label="ID_REF", quoting=2)
    start = f'!Series_title\t"A"\n\n{line("!Sample_geo_accession", *X.index)}{described}'
    return f"{start}!series_matrix_table_begin\n{table}!series_matrix_table_end\n"


def test_geo_characteristics_are_read_by_key(save, X, outcome, assert_clean):
    text = series_matrix(X, outcome)
    data = read_cohort(save("series.txt", text))
    assert_clean(data)
    assert data.clinical["note"].dropna().to_dict() == {"P-02": "at 10:30"}
    with pytest.raises(DataError, match="truncated"):
        read_cohort(save("series.txt", text[:-40]))
    with pytest.raises(DataError, match=r"found no time and status.*colour"):
        read_cohort(save("series.txt", text.replace("os time", "colour")))


def test_gct_annotations_are_neither_genes_nor_samples(save, X, outcome, assert_clean):
    table = pd.concat([outcome.assign(dose=[-666, *range(11)]).T.astype(object), X.T])
    table.insert(0, "rank", [-666] * 3 + [5, 4, 3, 2, 1])
    text = table.to_csv(sep="\t", index_label="id")
    data = read_cohort(save("a.gct", f"#1.3\n5\t12\t1\t3\n{text}"))
    assert_clean(data)
    assert data.clinical["dose"].isna().tolist() == [True] + [False] * 11
    with pytest.raises(DataError, match="declares 6 rows and 12 samples, but holds 5 and 12"):
        read_cohort(save("a.gct", f"#1.3\n6\t12\t1\t3\n{text}"))


def test_cbioportal_names_blank_symbols_by_entrez_id(read, X):
    table = X.T.set_axis(["TP53", "", "TP53", "", "MYC"]).rename_axis("Hugo_Symbol")
    table.insert(0, "Entrez_Gene_Id", ["7157", "3105", "7157", "", "4609"])
    data = read(table)
    assert list(data.X) == ["TP53", "3105", "MYC"]
    assert data.X["TP53"].tolist() == pytest.approx(list((X["TP53"] + X["SEPT2"]) / 2))
    assert "Dropped 1 gene with no name." in data.account.lines


def test_xena_heads_its_genes_with_sample(read, X, assert_clean):
    assert_clean(read(X.T.rename_axis("sample")))


def test_second_header_row_and_counters_are_no_genes(read, X, assert_clean):
    header, rows = X.T.to_csv().split("\n", 1)
    assert_clean(read(f"{header}\ngene_id{',normalized_count' * 12}\n{rows}__no_feature{',9000' * 12}\n"))


def test_workbook_sheets_and_dates(tmp_path, X, outcome, assert_clean):
    book = tmp_path / "study.xlsx"
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame(["Read me"]).to_excel(writer, sheet_name="Notes", index=False)
        X.T.to_excel(writer, sheet_name="Genes", startrow=2, startcol=1)
        outcome.to_excel(writer, sheet_name="Patients")
        dates = [datetime(2020, 3, 1), datetime(2020, 3, 1), "2-Sep", 44076, "MYC"]
        X.T.set_axis(dates).to_excel(writer, sheet_name="Dates")
    data = read_cohort(book, f"{book}#Patients")
    assert_clean(data)
    assert "read the sheet 'Genes'" in str(data.account)
    data = read_cohort(f"{book}#Dates", f"{book}#Patients")
    assert (data.X.to_numpy() == X.to_numpy()).all()
    assert "into dates, kept as they stand: 2020-03-01, 2020-03-01, 2-Sep, 44076." in str(data.account)
    with pytest.raises(DataError, match="no sheet named 'Gnes'"):
        read_cohort(f"{book}#Gnes")


def test_parquet(read, save, X, outcome, assert_clean):
    assert_clean(read(X.T.to_parquet(), outcome.reset_index().to_parquet()))
    assert_clean(read_cohort(save("one", outcome.astype({"event": bool}).join(X).to_parquet())))


@pytest.mark.filterwarnings("ignore:The .future.infer_string. option")
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad_uses_x_and_category_labels(store, tmp_path, X, outcome, assert_clean):
    X.iloc[3, 1] = 0
    ages = list(range(50, 62))
    # The AnnData that installs beside pandas 3 cannot write that version's text columns.
    with pd.option_context("future.infer_string", False):
        words = {
            "event": np.where(outcome.event, "Dead", "Alive"),
            "grade": ["1", "2"] * 6,
            "age": list(map(str, ages)),
        }
        obs = pd.DataFrame(words, list(X.index)).astype("category").assign(time=outcome.time.to_numpy())
        stored = anndata.AnnData(
            store(X.to_numpy()), obs, pd.DataFrame(index=list(X)), layers={"old": X.to_numpy() * 2}
        )
        stored.write_h5ad(tmp_path / "a.h5ad")
    data = read_cohort(tmp_path / "a.h5ad")
    assert_clean(data)
    assert data.clinical["grade"].tolist() == ["1", "2"] * 6
    assert data.clinical["age"].tolist() == ages


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"gene,P-00,P-01\n", "no rows"),
        (b"TP53,1.5,2.5\nMYC,1.5,2.5\n", "no header"),
        (b"gene,P-00,P-01\nA,1,2\nB,1,2\nMYC,1\n", "'MYC' has 2 cells"),
        (b'gene,P-00,P-01\nA,1,2\nB,1,2\n"MYC,1,2\n', "quotation mark"),
        (b"gene,P-00,P-01\nA,1,2\nMYC,1,Inf\n", "MYC for P-01 is 'inf'"),
        (b"gene,P-00,P-01\nA,1,2\nMYC,low,2\n", "MYC for P-00 is 'low'"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        (b"\xd0\xcf\x11\xe0", "Excel"),
        (b"PK\x03\x04 cut", "cannot be read"),
        (b"PAR1 cut", "cannot be read"),
        (b"\x89HDF cut", "cannot be read"),
        (bytes(range(256)), r"expression\.csv is no"),
    ],
)
def test_bad_files_are_refused_with_their_cause(content, cause, read):
    with pytest.raises(DataError, match=cause):
        read(content)


def test_size_limits(read, monkeypatch, X):
    with pytest.raises(DataError, match="limits are 2,000,000"):
        read("#1.2\n3000000\t12\nName\tDescription\n")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=500))
    with pytest.raises(DataError, match="GB of memory"):
        read()


def test_large_file_is_refused_from_its_first_part(read, monkeypatch, X):
    monkeypatch.setattr(tables, "MOST_ON_A_SIDE", 100_000)
    row = "G" + ",1.2345678901234567" * 12 + "\n"
    with pytest.raises(DataError, match=r"about 1[0-3]\d,\d{3} rows"):
        read(X.T.to_csv() + row * 130_000 + "never reached\n")
