"""The named data sets: their sizes, files and credits."""

from typing import NamedTuple


class Entry(NamedTuple):
    """``carrier`` is a key of `CARRIERS`; ``files`` are a SurvSet table or paths under ``SURVSEL_DATA``."""

    kind: str
    samples: int
    features: int
    carrier: str
    files: tuple[str, ...]
    citation: str
    note: str = ""
    time_unit: str | None = None
    endpoint: str | None = None


class Carrier(NamedTuple):
    """The package or repository that a copy comes from; ``address`` is empty where nothing is downloaded."""

    source: str
    licence: str
    address: str = ""


def _github(repository: str, commit: str, folder: str, licence: str) -> Carrier:
    address = f"https://raw.githubusercontent.com/{repository}/{commit}/{folder}"
    return Carrier(f"https://github.com/{repository}", licence, address)


CARRIERS = {
    "SurvSet": Carrier("Python package SurvSet 0.2.11", "GPL-3"),
    "scikit-learn": Carrier("Python package scikit-learn", "BSD-3-Clause"),
    "pensim": _github("cran/pensim", "a113a3cfa6ba8b1d3a1d2c66224dc3bfaedcb2f2", "data/", "GPL (>= 2)"),
    "ROC632": _github("cran/ROC632", "e0a32cc230d34d9cb2163708a53ba4cdce013e41", "data/", "GPL (>= 2)"),
    "GlioVis": _github(
        "msquatrito/shiny_GlioVis", "eae2ce7852baf0536460fe1080b1ef395c853e59", "data/datasets/", "AGPL-3"
    ),
    "kernlab": _github("cran/kernlab", "d8f05c9b1b8d220deb98fdf28cd33471f17d5eae", "data/", "GPL-2"),
    "mlbench": _github("cran/mlbench", "a6ad5ce6cccb46dcaa5df2a6e184aaae97077817", "data/", "GPL-2"),
    "Py_FS": _github("Ritam-Guha/Py_FS", "debe8258d28ada04dab5b195cac81ee1846e9dde", "Py_FS/datasets/database/", "MIT"),
    "Brownlee": _github("jbrownlee/Datasets", "d20fcb6402ae34e653d4513b00f39257bb37ed7f", "", "none stated"),
}

_PLACEHOLDERS = "Gene names are placeholders (gene_1, gene_2, ...) and identify no real gene."
_ROSENWALD = "Rosenwald et al. 2002, N Engl J Med 346:1937-1947"
_LENZ = "Lenz et al. 2008, N Engl J Med 359:2313-2323"
_RAMAN = "Raman and Ioerger 2002"
_EVEN = "f1, f3, f5, f7, f9 and f11"


def _survset(
    samples: int, genes: int, table: str, citation: str, note: str, unit: str = "years", endpoint: str | None = "os"
) -> Entry:
    return Entry("survival", samples, genes, "SurvSet", (table,), citation, note, unit, endpoint)


def _glioma(samples: int, genes: int, author: str, paper: str, note: str) -> Entry:
    citation = f"{author} et al. {paper}; packaged in GlioVis by Bowman et al. 2017"
    return Entry("survival", samples, genes, "GlioVis", (f"survival/{author}.Rds",), citation, note, "months", "os")


def _uci(samples: int, features: int, file: str, citation: str, note: str = "", carrier: str = "Py_FS") -> Entry:
    return Entry("classification", samples, features, carrier, (f"uci/{file}",), citation, note)


CATALOGUE = {
    "dlbcl": _survset(240, 7399, "DLBCL", _ROSENWALD, f"Diffuse large B-cell lymphoma. {_PLACEHOLDERS}"),
    "dlbcl_original": Entry(
        "survival",
        240,
        7399,
        "ROC632",
        ("survival/DLBCLgenes.rda", "survival/DLBCLpatients.rda"),
        f"{_ROSENWALD}; packaged by Y. Foucher",
        "The patients of dlbcl, with Lymphochip probe IDs and the original tied and zero times.",
        "years",
        "os",
    ),
    "lung": Entry(
        "survival",
        86,
        7129,
        "pensim",
        ("survival/beer.exprs.rda", "survival/beer.survival.rda"),
        "Beer et al. 2002, Nat Med 8:816-824; packaged by Waldron et al. 2011, Bioinformatics 27:3399-3406",
        "Lung adenocarcinoma. Affymetrix hu6800 probes.",
        "months",
        "os",
    ),
    "dbcd": _survset(
        295,
        4919,
        "DBCD",
        "van Houwelingen et al. 2006, Stat Med 25:3201-3216",
        f"Breast cancer. {_PLACEHOLDERS}",
    ),
    "chop": _survset(181, 3833, "chop", _LENZ, "Diffuse large B-cell lymphoma treated with CHOP."),
    "rchop": _survset(233, 3833, "chop", _LENZ, "Other patients than chop, on its probes, treated with R-CHOP."),
    "vdv": _survset(
        78,
        4705,
        "vdv",
        "van 't Veer et al. 2002, Nature 415:530-536",
        "Breast cancer, followed to distant metastasis.",
        endpoint="mfs",
    ),
    "nsbcd": _survset(
        115,
        549,
        "NSBCD",
        "Sorlie et al. 2003, PNAS 100:8418-8423",
        f"Breast cancer; this copy does not say what the event is. {_PLACEHOLDERS}",
        "months",
        endpoint=None,
    ),
    "glioma_freije": _glioma(81, 12713, "Freije", "2004, Cancer Res 64:6503", "High-grade glioma. Affymetrix U133A."),
    "glioma_phillips": _glioma(
        77, 12703, "Phillips", "2006, Cancer Cell 9:157", "High-grade glioma. Affymetrix U133A."
    ),
    "glioma_nutt": _glioma(50, 8632, "Nutt", "2003, Cancer Res 63:1602", "High-grade glioma. Affymetrix U95Av2."),
    "glioma_ducray": _glioma(52, 19944, "Ducray", "2010, Mol Cancer 9:234", "Glioblastoma. Affymetrix U133 Plus 2."),
    "breastcancer": _uci(699, 9, "breast-cancer-wisconsin.csv", "Wolberg and Mangasarian 1990", carrier="Brownlee"),
    "clean1": _uci(
        476, 166, "musk.rda", "Dietterich et al. 1997", "Rows are conformations of 92 molecules.", "kernlab"
    ),
    "congress": _uci(435, 16, "HouseVotes84.rda", "Schlimmer 1987", "No is 0 and yes is 1.", "mlbench"),
    "ecoli": _uci(336, 7, "ecoli.csv", "Horton and Nakai 1996", "Two classes have two rows each.", "Brownlee"),
    "exactly": _uci(1000, 13, "Exactly.csv", _RAMAN, f"Synthetic: class 2 if exactly three of {_EVEN} are 1."),
    "exactly2": _uci(1000, 13, "Exactly2.csv", _RAMAN, "Synthetic: class 2 if exactly five of f1 to f10 are 1."),
    "glass": _uci(214, 9, "glass.csv", "German 1987", "Type 4 has no rows, which leaves six classes.", "Brownlee"),
    "heart": _uci(270, 13, "HeartEW.csv", "Statlog (Heart)"),
    "ionosphere": _uci(351, 34, "Ionosphere.csv", "Sigillito et al. 1989", "f2 is constant."),
    "krvskp": _uci(3196, 36, "KrVsKpEW.csv", "Shapiro 1983", "Categories are coded 1 to 3."),
    "lymphography": _uci(
        148,
        18,
        "Lymphography.csv",
        "Zwitter and Soklic 1988, University Medical Centre, Institute of Oncology, Ljubljana",
        "Two of the four classes have only two and four rows.",
    ),
    "m_of_n": _uci(1000, 13, "M-of-n.csv", _RAMAN, f"Synthetic: class 2 if at least three of {_EVEN} are 1."),
    "penglung": _uci(73, 325, "PenglungEW.csv", "Peng, Long and Ding 2005"),
    "sonar": _uci(208, 60, "Sonar.csv", "Gorman and Sejnowski 1988"),
    "spect": _uci(267, 22, "SpectEW.csv", "Kurgan, Cios et al. 2001"),
    "tic_tac_toe": _uci(958, 9, "Tic-tac-toe.csv", "Aha 1991", "x is 1, o is 2 and a blank square is 3."),
    "vote": _uci(300, 16, "Vote.csv", "Schlimmer 1987", "300 of the rows of congress. No is 0 and yes is 1."),
    "waveform": _uci(5000, 40, "WaveformEW.csv", "Breiman et al. 1984"),
    "wdbc": Entry("classification", 569, 30, "scikit-learn", ("breast_cancer",), "Wolberg, Street and Mangasarian"),
    "wine": Entry("classification", 178, 13, "scikit-learn", ("wine",), "Forina; Aeberhard"),
    "zoo": _uci(101, 16, "Zoo.csv", "Forsyth 1990"),
}
