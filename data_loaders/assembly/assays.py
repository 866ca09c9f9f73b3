"""What an instrument's export holds beside a plain matrix: wells with no signal, and measures that are no samples."""

import re

import numpy as np

from data_loaders.files.tables import Table
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.cohort.transform import looks_like_ct
from survsel.errors import DataError, counted, listed

UNDETERMINED = re.compile(r"undet(\.|ermined|ected)?|no.?(ct|cq|amp\w*)|not detected|n\.?d\.?", re.IGNORECASE)
_LAST_CYCLE = 40
# The headings of qPCR and Olink exports, of Salmon, kallisto, RSEM and StringTie, of scanners and of test results.
_MEASURE = re.compile(
    r"(mean_|delta_)?(ct|cq|crt|c\u0442)(_mean|_value)?|npx|tpm|[fr]pkm|(est|expected|raw|read)_counts?|num_reads"
    r"|eff(ective)?_length|base_mean|log_?fc|(\w+_)?detection_p_?val(ue)?"
)


def fill_undetermined(table: Table, account: Account) -> None:
    """A well with no signal counts as the last cycle, since the gene is faint there and not unknown."""
    wells = [place for place, word in table.strays.items() if UNDETERMINED.fullmatch(word)]
    wells = [place for place in wells if not vocabulary.is_clinical(table.columns[place[1]])]
    # A column without one number was taken for text.
    silent = [name for name, cells in table.text.items() if all(map(UNDETERMINED.fullmatch, cells))]
    if not wells and not silent:
        return
    if not any(looks_like_ct(column[:, None]) for column in table.values.T):
        raise DataError(
            f"{table.name} has wells with no signal, but its values are not raw Ct, so {_LAST_CYCLE} cannot stand in "
            "for them. Give the raw Ct values, or write a number or NA there."
        )
    for place in wells:
        table.values[place] = _LAST_CYCLE
        del table.strays[place]
    table.values = np.hstack([table.values, np.full((len(table.values), len(silent)), _LAST_CYCLE)])
    table.columns += silent
    table.text = {name: cells for name, cells in table.text.items() if name not in silent}
    count = len(wells) + len(silent) * len(table.values)
    account.note(f"Took {counted(count, 'well')} with no signal for Ct {_LAST_CYCLE}.")


def refuse_measures(table: Table, is_matched: bool) -> None:
    """Refuse columns that are kinds of measurement. ``is_matched`` says that a clinical table picks out the samples."""
    if "Peptides" in table.columns and any(name.startswith(("LFQ ", "Intensity ")) for name in table.columns):
        raise DataError(
            f"{table.name} is MaxQuant's table. Keep its protein IDs and one column of intensities for each sample, "
            "head each with the sample's ID alone, and write NA for 0, which means not measured."
        )
    measures = [name for name in table.columns[:200] if _MEASURE.fullmatch(vocabulary.plain(name))]
    ids = (cells for name, cells in table.text.items() if vocabulary.SAMPLE_ID.fullmatch(vocabulary.plain(name)))
    is_long = any(len(set(cells)) <= len(cells) / 2 for cells in ids) and len(table.columns) < 30
    is_per_gene = len(table.columns) > 1 and not is_matched and table.genes_in == "rows"
    if measures and (is_long or is_per_gene):
        raise DataError(
            f"{table.name} has columns such as {listed(measures)}, which are kinds of measurement and neither samples "
            "nor genes. Make a table of one measurement, with a row for each gene and a column for each sample."
        )
