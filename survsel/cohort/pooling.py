"""What several cohorts must share before they are pooled: endpoint, time unit, gene names and clinical columns."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort import vocabulary
from survsel.cohort.cohort import Cohort
from survsel.cohort.dataset import Account
from survsel.cohort.levels import is_text, level_key, level_text, typed
from survsel.cohort.names import PROBE_RULE, average_probes, find_names, r_name, spelling_key
from survsel.cohort.origin import DAYS_IN, ENDPOINTS, Origin, Preparation, described
from survsel.cohort.outcome import Outcome
from survsel.cohort.patients import with_own_ids, without_shared
from survsel.cohort.transform import CT_DOUBT
from survsel.errors import InputError, counted, listed

Cohorts = Mapping[str, Cohort]
# Units of time or age differ at least 7-fold (but weeks from months), and follow-up in one disease seldom does.
_SUSPECT_RATIO = 7
# Fewer patients need not show how long follow-up runs.
_FEWEST_PATIENTS = 10
# Two platforms share far more of their genes than this; two kinds of name share far fewer.
_FEWEST_SHARED = 0.03
_STATE_UNITS = (
    "Give each cohort its unit in a column time_unit of the cohorts file, or all of them one with --time-unit."
)


def pool(
    training: Cohorts, tests: Cohorts, used: Collection[str], account: Account
) -> tuple[Cohort, dict[str, Cohort]]:
    """The training cohorts as one, and every cohort in the terms that they now share. ``used`` are covariates."""
    every = {**training, **tests}
    for name, cohort in every.items():
        if cohort.origin.placeholder_genes and len(every) > 1:
            raise InputError(f"The genes of {name} have placeholder names, so they match no other cohort's.")
    _require_one_endpoint({name: one.origin for name, one in every.items() if one.survival is not None}, account)
    doubted = [name for name, cohort in training.items() if CT_DOUBT in cohort.account.warnings]
    if 0 < len(doubted) < len(training):
        raise InputError(f"{listed(doubted)}: {CT_DOUBT} The cohorts file may have a column transform.")
    without = [name for name, one in training.items() if not one.outcome.competing.any()]
    if 0 < len(without) < len(training):
        account.warn(
            f"{listed(without)} records no competing event, while other cohorts do. If its other deaths are hidden "
            "among the censored, absolute risks come out too high."
        )
    unit = _common_unit(training, account)
    every = {name: in_unit(cohort, unit) for name, cohort in _by_symbol(training, tests).items()}
    genes = _candidate_genes(every, list(training))
    every = without_shared(every)
    ours, everyone = [every[name] for name in training], list(every.values())
    every = {name: with_own_ids(one, name, ours if name in training else everyone) for name, one in every.items()}
    every = _with_common_columns(every, list(training), used, account)
    return stack({name: every[name] for name in training}, genes), every


def stack(cohorts: Cohorts, genes: pd.Index) -> Cohort:
    """Cohorts with outcomes as one, with NaN for those of the ``genes`` that a cohort lacks."""
    parts, start = list(cohorts.values()), 0
    values = np.full((sum(map(len, parts)), len(genes)), np.nan)
    for part in parts:
        places = genes.get_indexer(part.genes)
        values[start : start + len(part), places[places >= 0]] = part.values(np.flatnonzero(places >= 0))
        start += len(part)

    def shared(field: str, otherwise: Any) -> Any:
        first, *others = (getattr(part.origin, field) for part in parts)
        return first if all(other == first for other in others) else otherwise

    origin = Origin(
        endpoint=shared("endpoint", None),
        outcome_columns=shared("outcome_columns", ()),
        time_unit=shared("time_unit", None),
        preparation=common_preparation([part.origin.preparation for part in parts]),
        as_genes=tuple(dict.fromkeys(gene for part in parts for gene in part.origin.as_genes if gene in genes)),
        replicates="separate" if any(part.origin.replicates == "separate" for part in parts) else None,
    )
    endpoints = tuple(dict.fromkeys(column for part in parts for column in part.endpoints))
    tables = [part.clinical.drop(columns=list(endpoints), errors="ignore") for part in parts]
    columns = list(dict.fromkeys(column for table in tables for column in table))
    return Cohort.of(
        values,
        genes,
        pd.concat([table.dropna(axis=1, how="all") for table in tables]).reindex(columns=columns),
        Outcome.joined(part.outcome for part in parts),
        study=np.repeat(np.array(list(cohorts), object), list(map(len, parts))),
        stratum=np.concatenate([part.stratum for part in parts]),
        origin=origin,
        endpoints=endpoints,
    )


def common_preparation(preparations: Sequence[Preparation]) -> Preparation:
    """What a new cohort must repeat. Of several cohorts, that is only an assay's own transform that they all had."""
    is_alike = len(set(map(described, preparations))) == 1
    if len(preparations) == 1 or (is_alike and preparations[0].get("transform") in ("logcpm", "ct")):
        return min(preparations, key=lambda one: one.get("genes", 0))
    return {}


def _require_one_endpoint(origins: Mapping[str, Origin], account: Account) -> None:
    """Refuse cohorts whose endpoints differ, and warn if only some name theirs."""
    named = {name: ENDPOINTS[origin.endpoint].name for name, origin in origins.items() if origin.endpoint}
    if len(set(named.values())) > 1:
        raise InputError(
            f"The cohorts have different endpoints ({listed((f'{k}: {v}' for k, v in named.items()), 20)}). Choose one "
            "that all have with --endpoint, or leave out the cohorts that lack it."
        )
    if named and (plain := [name for name in origins if name not in named]):
        account.warn(
            f"The outcome columns of {listed(plain)} name no endpoint, while the others have "
            f"{next(iter(named.values()))}. They were taken to measure the same; confirm that with --endpoint."
        )


def _common_unit(training: Cohorts, account: Account) -> str | None:
    """The first cohort's time unit. If none has one, they are taken to share it unless their times say otherwise."""
    unknown = [name for name, cohort in training.items() if cohort.origin.time_unit is None]
    if 0 < len(unknown) < len(training):
        raise InputError(
            f"The time unit of {listed(unknown)} is unknown, so it cannot be matched to the rest. {_STATE_UNITS}"
        )
    unit = next(iter(training.values())).origin.time_unit
    if doubt := unlike_follow_up(training):
        if not all(cohort.origin.is_unit_stated for cohort in training.values()):
            raise InputError(f"{doubt} Correct any column that is named for the wrong unit. {_STATE_UNITS}")
        account.warn(doubt)
    if len(unknown) > 1:
        account.warn(
            "No cohort names its time unit, so all were taken to have the same. The genes, C and hazard ratios do not "
            f"depend on that, but figures at a given time and survival probabilities do. {_STATE_UNITS}"
        )
    return unit


def unlike_follow_up(cohorts: Cohorts, in_training: float | None = None) -> str:
    """Says so if the longest follow-ups differ as units of time do. ``in_training`` is in the first cohort's unit."""
    unit = next((cohort.origin.time_unit for cohort in cohorts.values()), None)
    longest = {} if in_training is None else {"training": in_training}
    for name, cohort in cohorts.items():
        if cohort.survival is not None and len(cohort) >= _FEWEST_PATIENTS:
            longest[name] = cohort.outcome.time.max() * _factor(cohort.origin.time_unit, unit)
    if not longest or max(longest.values()) <= _SUSPECT_RATIO * min(longest.values()):
        return ""
    (short, low), *_, (long, high) = sorted(longest.items(), key=lambda pair: pair[1])
    reach = f"{high:g} {unit}" if unit else f"{high:g}"
    return f"Follow-up reaches {reach} in {long} but {low:g} in {short}, so the units may differ."


def _factor(own: str | None, unit: str | None) -> float:
    return DAYS_IN[own] / DAYS_IN[unit] if own and unit else 1.0


def in_unit(cohort: Cohort, unit: str | None) -> Cohort:
    """The cohort with its times converted, if both units are known."""
    own = cohort.origin.time_unit
    if cohort.survival is None or _factor(own, unit) == 1:
        return cohort
    cohort.account.note(f"Times were converted from {own} to {unit}, the unit of every time in the results.")
    return replace(cohort, y=cohort.outcome.scaled(_factor(own, unit)), origin=replace(cohort.origin, time_unit=unit))


def _by_symbol(training: Cohorts, tests: Cohorts) -> dict[str, Cohort]:
    """All the cohorts with one column for each gene symbol, spelt as in training."""
    lent = {spelling_key(probe): symbol for one in training.values() for probe, symbol in one.origin.symbols.items()}
    cohorts = {**training, **tests}
    symbols = {name: _symbols_of(cohort, lent) for name, cohort in cohorts.items()}
    keys = {gene: spelling_key(gene) for gene in set().union(*symbols.values())}
    # Of HLA.A and HLA-A, the one that R would change is the original; of tp53 and TP53, the second.
    spelling: dict[str, str] = {}
    for gene in dict.fromkeys(gene for name in training for gene in symbols[name]):
        other = spelling.setdefault(keys[gene], gene)
        if other != gene and (r_name(gene) == other or other.islower()):
            spelling[keys[gene]] = gene
    pooled: dict[str, None] = {}
    for name, cohort in cohorts.items():
        places, genes = pd.factorize(pd.Index([spelling.get(keys[gene], gene) for gene in symbols[name]]))
        # A gene keeps the name that it has in the first cohort to measure it.
        found = find_names(list(genes), list(pooled), refuse_ties=False) if pooled else {}
        cohort.account.rename({gene: other for gene, other in found.items() if gene != other})
        genes = pd.Index([found.get(gene, gene) for gene in genes.tolist()])
        pooled |= dict.fromkeys(genes.tolist() if name in training else ())
        values = cohort.matrix
        if len(genes) < len(places):
            values = average_probes(values, places)
            cohort.account.say(f"Its {len(places):,} probes measure {counted(len(genes), 'gene')}. {PROBE_RULE}")
        declared = tuple(genes[places[cohort.genes.isin(cohort.origin.as_genes)]])
        origin = replace(cohort.origin, symbols={}, as_genes=declared)
        cohorts[name] = replace(cohort, matrix=values, genes=genes, candidates=np.arange(len(genes)), origin=origin)
    return cohorts


def _symbols_of(cohort: Cohort, lent: dict[str, str]) -> list[str]:
    """Each column's symbol, or its name. A cohort without symbols borrows those of one on the same platform."""
    columns, own = list(cohort.genes), cohort.origin.symbols
    if not own and lent:
        borrowed = {name: lent[key] for name in columns if (key := spelling_key(name)) in lent}
        if len(borrowed) > len(columns) / 2:
            own = borrowed
            cohort.account.say(f"Took the symbols of {counted(len(own), 'name')} from a training cohort.")
    return [own.get(name, name) for name in columns]


def _candidate_genes(cohorts: Cohorts, training: list[str]) -> pd.Index:
    """The genes of any training cohort that every test cohort names. A cohort with names of its own is refused."""
    genes, waiting = cohorts[training[0]].genes, list(cohorts)[1:]

    def overlap(name: str) -> float:
        return cohorts[name].genes.isin(genes).sum() / min(len(genes), len(cohorts[name].genes))

    while waiting:
        name = max(waiting, key=lambda name: (name in training, overlap(name)))
        own = cohorts[name].genes
        if overlap(name) < _FEWEST_SHARED:
            raise InputError(
                f"{name} shares only {counted(own.isin(genes).sum(), 'gene name')} with the training cohorts: it has "
                f"{listed(own, 3)}, while {training[0]} has {listed(genes, 3)}. Give the cohort that has probes or IDs "
                "a table of their symbols, in a column symbols of the cohorts file."
            )
        genes = genes.union(own, sort=False) if name in training else genes
        waiting.remove(name)
    for name in cohorts.keys() - training:
        genes = genes[genes.isin(cohorts[name].genes)]
    if genes.empty:
        raise InputError("No training gene is measured in every test cohort. Leave out the one with the fewest genes.")
    return genes


def _with_common_columns(
    cohorts: Cohorts, training: list[str], used: Collection[str], account: Account
) -> dict[str, Cohort]:
    """All the cohorts with a column ``cohort``, and their clinical columns and levels spelt as in training."""
    headings = {_heading(column): column for column in used}
    for name in training:
        headings = {_heading(column): column for column in cohorts[name].clinical} | headings
    headings.pop("cohort", None)
    frames = {name: _with_headings(cohort, headings).assign(cohort=name) for name, cohort in cohorts.items()}
    for column in set(headings.values()).difference(*(cohorts[name].endpoints for name in training)):
        known = [frames[name][column].dropna() for name in training if column in frames[name]]
        if any(map(is_text, known)):
            levels = _spellings((cell for cells in known for cell in cells), column)
            for frame in frames.values():
                if column in frame:
                    frame[column] = typed(frame[column], levels)
    for column in used:
        _check_covariate(column, {name: frames[name] for name in training}, account)
    return {name: replace(cohort, clinical=frames[name]) for name, cohort in cohorts.items()}


def _with_headings(cohort: Cohort, headings: dict[str, str]) -> pd.DataFrame:
    frame = cohort.clinical.rename(columns={"cohort": "own_cohort"})
    for name in frame.columns.drop(list(cohort.endpoints), errors="ignore"):
        heading = headings.get(_heading(name), name)
        if heading not in frame:
            frame = frame.rename(columns={name: heading})
    return frame


def _spellings(cells: Iterable[object], column: str) -> list[str]:
    """The commonest spelling of each level. A word is preferred to a bare number."""
    counts = Counter(map(level_text, cells))
    ranked = sorted(counts, key=lambda text: (not text.isdigit(), counts[text], text.isupper(), text))
    return list({level_key(text, column): text for text in ranked}.values())


def _heading(name: str) -> str:
    return vocabulary.plain(name).replace("gender", "sex")


def _check_covariate(name: str, frames: dict[str, pd.DataFrame], account: Account) -> None:
    """Warn of a covariate that some training cohorts lack, and refuse one that they measure in different units."""
    columns = {
        cohort: frame[name].dropna() for cohort, frame in frames.items() if name in frame and frame[name].count()
    }
    if columns and len(columns) < len(frames):
        account.warn(
            f"{name} is missing for every patient of {listed(cohort for cohort in frames if cohort not in columns)}."
        )
    medians = pd.Series({cohort: cells.median() for cohort, cells in columns.items() if not is_text(cells)})
    if len(medians) > 1 and medians.max() > _SUSPECT_RATIO * medians.min() > 0:
        high, low = medians.idxmax(), medians.idxmin()
        if columns[high].quantile(0.1) > columns[low].max():
            raise InputError(
                f"{name} is about {medians[high]:g} in {high} but {medians[low]:g} in {low}, so its units seem to "
                "differ. Convert it to one unit."
            )
