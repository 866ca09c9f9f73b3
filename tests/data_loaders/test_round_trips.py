"""Random cohorts, saved in random forms, read back exactly; damaged files never crash."""

import csv
import gzip
import io
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from data_loaders import DataError, read_cohort

GENES = ["TP53", "HLA-A", "SEPT2", "007", "1552325_at", "Gène è", 'a "b", c; d', "OS9", "ENSG00000141510.16", "T"]
forms = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t| "),
        "mark": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        "above": st.sampled_from(["", "# made by hand\n", "Cohort\n\n"]),
        "missing": st.sampled_from(["NA", "NaN", "null", "--", "[Not Available]"]),
        "short_header": st.booleans(),
        "gzip": st.booleans(),
    }
)


def saved(frame, form):
    options = {"sep": form["separator"], "decimal": form["mark"], "quoting": form["quoting"], "na_rep": form["missing"]}
    text = form["above"] + frame.to_csv(index_label=False if form["short_header"] else None, **options)
    content = io.StringIO(text, newline=None).read().replace("\n", form["newline"]).encode(form["encoding"])
    return gzip.compress(content) if form["gzip"] else content


def random_cohort(seed):
    rng = np.random.default_rng(seed)
    pattern = rng.choice(["P{}", "{:03}", "TCGA-AB-{:04}", "Zoë {}"])
    ids = [pattern.format(number) for number in rng.permutation(90)[: rng.integers(8, 30)] + 10]
    genes = rng.permutation(GENES)[: rng.integers(3, len(GENES))]
    X = pd.DataFrame(rng.normal(rng.choice([0, 8]), 1, (len(ids), len(genes))).round(rng.choice([2, 16])), ids, genes)
    X.iloc[rng.integers(len(ids)), 0] = np.nan
    time, event = rng.exponential(30, len(ids)).round(2), np.arange(len(ids)) % 3 > 0
    words = [(0, 1), ("FALSE", "TRUE"), ("Alive", "dead"), ("0:LIVING", "1:DECEASED")][rng.integers(4)]
    names = [("time", "event"), ("OS.time", "OS"), ("OS_MONTHS", "OS_STATUS"), ("Survival Days", "Status")]
    outcome = pd.DataFrame(dict(zip(names[rng.integers(4)], (time, np.take(words, event * 1)), strict=True)), ids)
    return X, outcome, list(zip(event, time, strict=True))


@settings(max_examples=120)
@given(st.integers(0, 10**6), forms, forms, st.booleans(), st.booleans(), st.sampled_from([64, 1 << 19]))
def test_any_form_reads_back_exactly(tmp_path_factory, seed, form, other, genes_in_rows, one_table, block):
    X, outcome, y = random_cohort(seed)
    table = outcome.join(X) if one_table else X
    folder = tmp_path_factory.mktemp("form")
    (folder / "a").write_bytes(saved(table.T if genes_in_rows else table, form))
    (folder / "b").write_bytes(saved(outcome[::-1], other))
    with patch.multiple("data_loaders.files.formats", BLOCK=block, FIRST_BLOCK=block):
        data = read_cohort(folder / "a", None if one_table else folder / "b")
    pd.testing.assert_frame_equal(data.X, X, check_exact=True)
    assert data.y.tolist() == y


damage = st.tuples(
    st.floats(0, 1), st.integers(0, 400), st.sampled_from([b"", b"\n", b",", b'"', b"\t", b"\xff", b"-"])
)


@settings(max_examples=150)
@given(st.integers(0, 10**6), forms, st.lists(damage, max_size=3), st.sampled_from(["a", "b", "alone"]))
def test_damage_gives_a_result_or_a_refusal(tmp_path_factory, seed, form, damages, victim):
    X, outcome, _ = random_cohort(seed)
    folder = tmp_path_factory.mktemp("damage")
    for name, frame in {"a": X.T, "b": outcome, "alone": outcome.join(X)}.items():
        content = saved(frame, form)
        for share, length, insert in damages if name == victim else ():
            place = int(share * len(content))
            content = content[:place] + insert + content[place + length :]
        (folder / name).write_bytes(content)
    with suppress(DataError):
        data = read_cohort(folder / "alone") if victim == "alone" else read_cohort(folder / "a", folder / "b")
        assert len(data.X) == len(data.y) == len(data.clinical)
        assert data.X.index.is_unique
        assert data.X.columns.is_unique
