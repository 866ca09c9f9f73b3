"""`read_formula`: a published signature, from a table of genes and coefficients."""

import re
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from data_loaders.files.formats import read_table
from data_loaders.files.tables import as_text
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.errors import DataError, listed

_KIND = "(cox|lasso|ridge|enet|elastic_?net|regression|multivaria(te|ble)|model|gene|risk|value|β|beta)"
# glmnet heads its coefficients s0, s1 or 1, and R a bare vector x.
_COEFFICIENT = re.compile(
    rf"({_KIND}_)*(coef(f|fs|s|ficients?)?|betas?|β|weights?|(log|ln)_?(hr|hazard_ratio))(_{_KIND})*|s[01]|1|x"
)


class Formula(NamedTuple):
    """A risk score: the sum over genes of coefficient x (value - center) / scale, or of coefficient x value.

    Examples
    --------
    >>> from survsel import Signature
    >>> formula = Formula({"CHI3L1": 0.4}, centers=None, scales=None, symbols={})
    >>> Signature.from_coefficients(formula.coefficients, formula.centers, formula.scales)
    <Signature of CHI3L1>
    """

    coefficients: dict[str, float]
    centers: dict[str, float] | None
    scales: dict[str, float] | None
    symbols: dict[str, str]


def read_formula(path: str | PathLike[str]) -> Formula:
    """Read a table with the columns ``gene`` and ``coefficient``, and perhaps ``center``, ``scale`` and ``symbol``.

    Parameters
    ----------
    path : path
        Any kind of table that `read_cohort` reads. Genes whose coefficient is 0 are left out.

    Returns
    -------
    Formula
        Numbers by gene. ``centers`` and ``scales`` are None if the table has neither.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "formula.csv")
    >>> _ = path.write_text("gene,coefficient\\nCHI3L1,0.4\\nDLL3,-0.3\\n")
    >>> read_formula(path).coefficients
    {'CHI3L1': 0.4, 'DLL3': -0.3}
    """
    table = read_table(Path(path), Account())
    frame, file = table.frame().dropna(how="all"), table.name

    def headed(*patterns: re.Pattern[str] | str) -> list[str]:
        return [name for pattern in patterns for name in frame if re.fullmatch(pattern, vocabulary.plain(name))]

    symbol = headed(vocabulary.GENE_SYMBOL)
    gene = (
        headed(vocabulary.GENE_ID)
        + symbol
        + headed(vocabulary.ENTREZ_ID, "(protein|marker|mirna|name|term|variable|id|)s?")
    )
    coefficient = headed(_COEFFICIENT)
    if not gene or len(coefficient) != 1:
        raise DataError(
            f"{file} needs one column named gene and one named coefficient, but has {listed(frame, 20)}. A coefficient "
            "is the natural logarithm of a hazard ratio."
        )
    for name in headed("(model|signature|formula|study|score)s?(_(name|id))?|pmid"):
        if 1 < frame[name].nunique() < len(frame):
            raise DataError(f"{file} holds several formulas, by its column {name!r}. Give each a file of its own.")
    frame.index = pd.Index(frame[gene[0]].map(as_text))
    frame = frame[[name != "(Intercept)" and not vocabulary.SUMMARY_ROW.fullmatch(name) for name in frame.index]]
    if "" in frame.index or not frame.index.is_unique:
        wrong = listed(frame.index[frame.index.duplicated() & (frame.index != "")].unique())
        problem = "a coefficient without a gene" if "" in frame.index else f"{wrong} more than once"
        raise DataError(f"{file} has {problem}. Give each gene one row.")
    frame = frame[_numbers(frame[coefficient[0]], file) != 0]
    if frame.empty:
        raise DataError(f"{file} has no gene with a coefficient other than 0.")

    symbols = frame[symbol[0]].dropna().map(as_text).to_dict() if symbol and symbol[0] != gene[0] else {}
    coefficients = _numbers(frame[coefficient[0]], file)
    center = headed("cent(er|re)", r"(train\w*_|gene_)?(mean|mu|average)(_(train|expr)\w*)?")
    scale = headed("scale", r"(train\w*_|gene_)?(sd|std|st_?dev|std_dev|sigma|standard_deviation)(_(train|expr)\w*)?")
    if not center and not scale:
        return Formula(coefficients.to_dict(), None, None, symbols)
    centers = _numbers(frame[center[0]], file) if center else pd.Series(0.0, frame.index)
    scales = _numbers(frame[scale[0]], file) if scale else pd.Series(1.0, frame.index)
    if (scales <= 0).any():
        raise DataError(f"{file}: the scale of {listed(scales.index[scales <= 0])} is not positive. Correct it.")
    return Formula(coefficients.to_dict(), centers.to_dict(), scales.to_dict(), symbols)


def _numbers(cells: pd.Series, file: str) -> pd.Series:
    # A table copied from a paper has a typographic minus sign or a dash.
    texts = cells.map(as_text).str.replace("^[\u2212\u2010-\u2014] ?", "-", regex=True)
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    if len(bad := texts[~np.isfinite(numbers)]):
        raise DataError(
            f"{file}: the {cells.name} of {bad.index[0]} is {bad.iloc[0] or 'missing'}. Write a number there."
        )
    return texts.astype(float)
