"""Files as platforms, portals and R hand them out."""

import shutil

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest

from data_loaders import DataError, read_cohort, read_cohorts, read_formula
from data_loaders.assembly.genes import read_symbols
from survsel import Signature, apply
from survsel.cohort.dataset import Account
from survsel.cohort.leaks import find_non_genes
from survsel.cohort.outcome import Outcome
from survsel.metrics.concordance import harrell_c

PAIR = ("expression.tsv", "clinical.tsv")


@pytest.mark.parametrize(
    ("folder", "files", "size"),
    [
        ("gene-names-set-aside", ("a_e.csv", "a_c.csv"), "60 patients, 45 events, 40 genes"),
        ("probe-class-taken-for-gene-name", PAIR, "40 patients, 23 events, 8 genes"),
        ("gdc-per-sample-files", ("download", "clinical.tsv"), "12 patients, 6 events, 8 genes"),
        ("bars-in-ids-taken-for-separator", PAIR, "60 patients, 41 events, 24 genes"),
        ("workbook-notes-sheet-first", ("expression.tsv", "clinical.xlsx"), "40 patients, 27 events, 8 genes"),
        ("r-objects-refused", ("cohort.rds",), "40 patients, 28 events, 8 genes"),
        ("r-objects-refused", ("cohort.RData",), "40 patients, 28 events, 8 genes"),
        ("disease-status-preferred-to-vital", PAIR, "40 patients, 22 events, 8 genes"),
        ("merged-headings", ("expression.tsv", "two_rows.xlsx"), "40 patients, 27 events, 8 genes"),
    ],
)
def test_ordinary_files_are_read(faults, folder, files, size):
    assert read_cohort(*(faults / folder / file for file in files)).size == size


@pytest.mark.parametrize(
    ("folder", "files", "way_out"),
    [
        ("maxquant-protein-groups", ("proteinGroups.txt", "prefixed.tsv"), "write NA for 0"),
        ("gbk-csv", ("expression.tsv", "english_headings.csv"), "--encoding"),
        ("worded-recurrence-names-refused", PAIR, '--time "time to meta or recurrence" --event "meta or recurrence'),
    ],
)
def test_doubtful_files_are_refused_with_the_way_out(faults, folder, files, way_out):
    with pytest.raises(DataError, match=way_out):
        read_cohort(*(faults / folder / file for file in files))


@pytest.mark.parametrize(
    ("folder", "formula", "symbols", "c"),
    [
        ("renamed-symbols-not-matched", "formula.csv", None, 0.805),
        ("probe-with-two-symbols", "formula.csv", "symbols.tsv", 0.706),
        ("geo-platform-files-refused", "formula.csv", "GPL0.soft", 0.785),
        ("geo-platform-files-refused", "formula.csv", "GPL0.annot", 0.785),
        ("geo-platform-files-refused", "formula.csv", "GPL0-assignment.txt", 0.785),
        ("geo-platform-files-refused", "formula.csv", "two_columns.txt", 0.785),
        ("formula-headings-refused", "protein.csv", None, 0.682),
        ("formula-headings-refused", "ridge.csv", None, 0.682),
    ],
)
def test_a_formula_finds_its_genes(faults, folder, formula, symbols, c):
    signature = Signature.from_coefficients(read_formula(faults / folder / formula).coefficients)
    for known in (signature.genes, None):
        files = (faults / folder / file for file in PAIR)
        data = read_cohort(*files, symbols=symbols and faults / folder / symbols, known_genes=known)
        risk = apply(signature, data).tables["risk_scores"]["risk"]
        assert harrell_c(risk.to_numpy(), Outcome.of(data.y)) == pytest.approx(c, abs=5e-4)


def test_a_formulas_further_columns_are_used_or_refused(faults):
    assert read_formula(faults / "formula-silent/mean_sd.csv") == read_formula(faults / "formula-silent/right.csv")
    with pytest.raises(DataError, match="several formulas, by its column 'model'"):
        read_formula(faults / "several-formulas-merged/formulas.csv")


@pytest.mark.parametrize(
    ("file", "probe", "symbol"),
    [
        ("faults/geo-platform-files-refused/bioconductor.csv", "121_at", "PAX8"),
        ("faults/geo-platform-files-refused/xena.probemap", "ENSG00000141510.9", "TP53"),
        ("data/real/GPL96.txt.gz", "121_at", "PAX8"),
        ("data/real/GPL97.annot.gz", "200002_at", "RPL35"),
    ],
)
def test_symbols_are_read_as_downloaded(faults, file, probe, symbol):
    assert read_symbols(faults.parent / file, [probe], Account()) == {probe: symbol}


def test_anndata_brings_its_symbols(X, outcome, tmp_path):
    genes = pd.DataFrame({"gene_name": X.columns}, pd.Index([f"p{n}" for n in range(5)], object), dtype=object)
    obs = outcome.set_axis(outcome.index.astype(object))  # anndata cannot write pandas 3's strings
    anndata.AnnData(X.to_numpy(), obs, genes).write_h5ad(tmp_path / "t.h5ad")
    assert read_cohort(tmp_path / "t.h5ad").symbols == genes["gene_name"].to_dict()


def test_gdcs_files_are_one_sample_each(faults, tmp_path):
    folder, sheet = faults / "gdc-per-sample-files", tmp_path / "sheet.tsv"
    rows = pd.read_csv(folder / "sample_sheet.tsv", sep="\t")[::-1]
    for row in rows.itertuples():
        (tmp_path / "gdc" / row[1]).mkdir(parents=True)
        shutil.copy(folder / "download" / row[2], tmp_path / "gdc" / row[1])
    rows.assign(**{"Sample ID": "lab", "Sample Type": ["Solid Tissue Normal"] + 11 * ["Tumor"]}).to_csv(sheet, sep="\t")
    data = read_cohort(tmp_path / "gdc", folder / "clinical.tsv", samples=sheet, transform="none")
    one = read_cohort(folder / "download" / rows["File Name"][0], require_outcome=False, transform="none")
    assert (len(data.X), len(one.X)) == (11, 1)
    assert data.X.loc["TCGA-ZZ-9000"].tolist()[:3] == one.X.iloc[0].tolist()[:3] == [437, 1898, 1520]
    shutil.rmtree(tmp_path / "gdc/file03")
    with pytest.raises(DataError, match="lacks file03"):
        read_cohort(tmp_path / "gdc", folder / "clinical.tsv", samples=sheet)


def test_tables_saved_by_r(X, outcome, save, run_r, assert_clean, tmp_path):
    save("e.csv", X.T), save("c.csv", outcome)
    run_r(
        """e <- as.matrix(read.csv("e.csv", row.names=1, check.names=FALSE))
        c <- read.csv("c.csv", stringsAsFactors=TRUE); c$age <- c(NA, 41:51); c$sex <- factor(c("m", NA, "f"))
        saveRDS(e, "e.rds"); saveRDS(c[12:1, ], "c.rds", compress="xz"); save(e, c, file="both.RData")
        saveRDS(1:3, "other.rds")""",
        tmp_path,
    )
    for names in (("e.rds", "c.rds"), ("both.RData#e", "both.RData#c")):
        data = read_cohort(*(tmp_path / name for name in names))
        assert_clean(data)
        assert (data.clinical["age"].sum(), data.clinical["sex"].count()) == (506, 8)
    for name, message in (("both.RData", "both.RData#e"), ("other.rds", "no data frame or matrix")):
        with pytest.raises(DataError, match=message):
            read_cohort(tmp_path / name)


def test_a_sheet_of_notes_is_passed_over(outcome, save, X, assert_clean, tmp_path):
    book = openpyxl.Workbook()
    sheets = book.active, book.create_sheet("Patients")
    sheets[0].title = "Read me"
    for sheet, rows in zip(
        sheets, ([["Patients", 12], ["Deaths", 8]], [["id", *outcome], *outcome.itertuples()]), strict=True
    ):
        for row in rows:
            sheet.append(list(row))
    book.save(tmp_path / "c.xlsx")
    assert_clean(read_cohort(save("e.csv", X), tmp_path / "c.xlsx"))


@pytest.mark.parametrize(
    "text",
    [
        "Name\tLength\tEffectiveLength\tTPM\tNumReads\nTP53\t900\t750.2\t3.1\t40\nMYC\t800\t650.2\t5.1\t70\n",
        "Sample Name,Target Name,CT\nA,TP53,24.1\nA,MYC,26.3\nB,TP53,25.1\nB,MYC,22.3\n",
        "ID_REF,S1,Detection Pval,S2,Detection Pval\nTP53,7.1,0.01,7.5,0.2\nMYC,8.1,0.01,6.5,0.3\n",
    ],
)
def test_measures_are_not_taken_for_patients_or_genes(text, save):
    with pytest.raises(DataError, match="kinds of measurement"):
        read_cohort(save("t.txt", text), require_outcome=False, known_genes=["TP53", "MYC"])


def test_a_zero_among_intensities_is_not_logged(X, read):
    intensities = (4**X * 1000).mask(X < 7, 0)
    with pytest.raises(DataError, match="not measured"):
        read(intensities)
    np.testing.assert_allclose(read(intensities.replace(0, np.nan)).X, np.log2(intensities.replace(0, np.nan) + 1))


def test_controls_are_no_genes_and_mutations_are(make_cohort):
    X, _ = make_cohort()
    controls = ["AFFX-BioB-5_at", "POS_A(128)", "ERCC-00002", "REV__P04637", "CON__P02768", "Total", "N_unmapped"]
    X.columns = [*controls, "ERCC1", "POSTN", "REV1", "Bmi.1", *X.columns[11:]]
    X = X.assign(TP53=np.arange(120) % 2, ER=np.arange(120) // 60)
    assert [column.name for column in find_non_genes(X.to_numpy(), X.columns, None)] == [*controls, "ER"]


def test_cohorts_are_pooled_under_the_first_ones_names(X, outcome, save):
    names = {"a": ["CTGF", "SEPT2", "7157", "MYC", "IL8"], "b": ["CCN2", "SEPTIN2", "TP53", "ENSG00000136997", "CXCL8"]}
    for seed, (name, genes) in enumerate(names.items()):
        values = pd.DataFrame(np.random.default_rng(seed).normal(size=X.shape), X.index, genes)
        save(f"{name}.csv", values.join(outcome.assign(time=outcome["time"] + 37 * seed)).rename_axis("sample"))
    data = read_cohorts(save("cohorts.csv", "name,expression\na,a.csv\nb,b.csv\n"))
    assert list(data.X) == names["a"]
    np.testing.assert_allclose(data.X[12:], values)
    assert data.account.renamed == {f"b: {new}": old for old, new in zip(*names.values(), strict=True)}


def test_a_genes_mutations_are_not_averaged_with_its_expression(X, read):
    with pytest.raises(DataError, match="TP53 both as expression and as 0 or 1"):
        read(pd.concat([X, (X[["TP53"]] > 8) * 1], axis=1).T)
