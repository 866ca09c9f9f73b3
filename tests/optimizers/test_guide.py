import re
from pathlib import Path

import pytest

GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL), ids=["optimizer", "objective"])
def test_the_guides_code_prints_what_it_says(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out == code.rpartition("  # ")[2]
