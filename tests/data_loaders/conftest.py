import numpy as np
import pandas as pd
import pytest

from data_loaders import read_cohort


@pytest.fixture
def X():
    values = np.random.default_rng(0).normal(8, 1, (12, 5)).round(3)
    return pd.DataFrame(values, [f"P-{row:02}" for row in range(12)], ["TP53", "HLA-A", "SEPT2", "MYC", "EFS"])


@pytest.fixture
def outcome(X):
    return pd.DataFrame({"time": [0, *range(130, 1500, 130)], "event": [1, 0, 1] * 4}, X.index).rename_axis("sample")


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a DataFrame under a name, and return the path."""

    def write(name, content):
        text = content.to_csv() if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def read(save, X, outcome):
    """Read the clean cohort, with either file replaced."""

    def run(expression=None, clinical=None, **options):
        expression = save("expression.csv", X.T if expression is None else expression)
        return read_cohort(expression, save("clinical.csv", outcome if clinical is None else clinical), **options)

    return run


@pytest.fixture
def assert_clean(X, outcome):
    def check(data):
        pd.testing.assert_frame_equal(data.X, X, check_exact=True)
        assert data.y.tolist() == list(zip(outcome.event == 1, outcome.time, strict=True))

    return check
