"""Fitting a new cohort's columns and scale to a signature, or saying why they do not fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_numbers
from survsel.cox.scaling import standardise
from survsel.errors import InputError, listed, require_choice
from survsel.model.signature import Signature

SCALINGS = ("auto", "training", "cohort")
FEWEST_TO_SCALE = 10
# For the typical gene, in training standard deviations.
LARGEST_SHIFT, LARGEST_STRETCH = 2.0, 2.5


def match(signature: Signature, frame: pd.DataFrame, scaling: str, allow_missing: bool) -> tuple[Signature, list[str]]:
    """The signature as it applies to this cohort, and notes on what was changed or filled."""
    require_choice("scaling", scaling, SCALINGS)
    notes = []
    theirs, ours = (
        prepared.get("transform") for prepared in (frame.attrs.get("preparation", {}), signature.preparation)
    )
    if theirs and ours and theirs != ours and scaling == "auto":
        raise InputError(
            f"The training values were read with the transform {ours!r}, and these with {theirs!r}. Read them with "
            "read_cohort(..., preparation=signature.preparation), or choose a scaling to go on as they are."
        )
    values = as_numbers(frame.reindex(columns=signature.genes))
    is_known = ~np.isnan(values)
    if absent := [gene for gene, known in zip(signature.genes, is_known.any(axis=0), strict=True) if not known]:
        if len(absent) == len(signature.genes):
            raise InputError(
                f"The data have none of the signature's genes ({listed(absent)}). Their columns are "
                f"{listed(frame.columns, 5)}: use the same kind of gene name as in training."
            )
        if not allow_missing:
            raise InputError(
                f"The data have no values for {len(absent)} of the signature's {len(signature.genes)} genes: "
                f"{listed(absent, 50)}. To score without them, add --allow-missing (in Python, allow_missing=True)."
            )
        kept = is_known.any(axis=0)
        values, is_known = values[:, kept], is_known[:, kept]
        signature = replace(
            signature,
            genes=[gene for gene in signature.genes if gene not in absent],
            **{name: getattr(signature, name)[kept] for name in ("coefficients", "centers", "scales")},
        )
        notes.append(f"Scored without {listed(absent, 50)}, which the data lack; the other coefficients are unchanged.")
    if (is_blank := ~is_known.any(axis=1)).any():
        raise InputError(
            f"The patients {listed(frame.index[is_blank])} have no value for any signature gene. Drop them."
        )
    if gaps := (~is_known).sum():
        notes.append(f"Missing gene values ({gaps}) took the gene's mean.")

    center, scale = standardise(values)[1]
    if scaling == "cohort":
        if len(frame) < FEWEST_TO_SCALE:
            raise InputError(f"Cohort scaling needs at least {FEWEST_TO_SCALE} patients, and there are {len(frame)}.")
        notes.append("Genes were scaled within this cohort, which assumes a mix of patients like that in training.")
        return replace(signature, centers=center, scales=np.where(scale > 0, scale, 1.0)), notes
    shift = np.median(np.abs(center - signature.centers) / signature.scales)
    stretch = np.median(scale / signature.scales) if len(frame) >= FEWEST_TO_SCALE else 1.0
    is_shifted = shift > LARGEST_SHIFT + 2 / np.sqrt(len(frame))
    if scaling == "auto" and (is_shifted or not 1 / LARGEST_STRETCH < stretch < LARGEST_STRETCH):
        raise InputError(
            f"These values lie on another scale than in training: the typical gene's mean is {shift:.1f} training "
            f"standard deviations away{f', and its spread {stretch:.2g} times as wide' * bool(stretch != 1)}. Choose "
            "--scaling cohort to standardise each gene within this cohort (another platform or normalisation), or "
            "--scaling training to use the values as they are (in Python, scaling=...). If only one of the two cohorts "
            "came logged, choose a --transform instead."
        )
    return signature, notes
