"""What the command line hands to the report of a selection for class labels."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass
class ClassSelection:
    """The tables genes, predictions, history and, if validated, validation; and the command's settings."""

    tables: dict[str, pd.DataFrame]
    settings: dict[str, Any]
