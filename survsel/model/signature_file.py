"""signature.json. Version 2 only adds keys to version 1, so one schema with defaults reads both.

The training patients' profiles go into a second file beside it, such as signature.patients.json.
"""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from survsel.cohort.origin import DAYS_IN, ENDPOINTS, Origin, Preparation
from survsel.cox.scaling import Scaling
from survsel.errors import InputError
from survsel.model.covariates import Term
from survsel.model.fingerprints import Fingerprints, Profiles
from survsel.model.signature import Provenance, Signature, TrainingCohort
from survsel.model.survival import Baseline
from survsel.storage.files import PathName, write_json

FORMAT, VERSION = "survsel signature", 2


class _Gene(Struct):
    gene: str
    coefficient: float
    center: float
    scale: Annotated[float, Meta(gt=0)]
    fill: float
    symbol: str | None = None

    def __post_init__(self) -> None:
        if self.fill != self.center:
            raise ValueError("A fill value differs from its center")


class _Baseline(Struct):
    times: list[float]
    cumulative_hazard: list[float]
    follow_up: float
    competing_hazard: list[float] | None = None

    def __post_init__(self) -> None:
        for hazard in (self.cumulative_hazard, self.competing_hazard or self.cumulative_hazard):
            rises = (np.diff(self.times) > 0).all() and (np.diff(hazard, prepend=0) >= 0).all()
            if not rises or len(self.times) != len(hazard):
                raise ValueError("A baseline is cut short or out of order")


class _Cohort(Struct):
    patients: int
    events: int
    centers: list[float]
    scales: list[Annotated[float, Meta(ge=0)]]
    baselines: dict[str, _Baseline]


class _Header(Struct):
    format: str = ""
    version: int = 0


class _File(Struct):
    genes: Annotated[list[_Gene], Meta(min_length=1)]
    covariates: list[Term]
    strata: list[str]
    cutoff: float | None
    preparation: Preparation
    baselines: dict[str, _Baseline]
    provenance: Provenance = field(default_factory=lambda: Provenance())
    training_patients: Fingerprints = field(default_factory=Fingerprints)
    tertiles: tuple[float, float] | None = None
    gene_cutoff: float | None = None
    gene_tertiles: tuple[float, float] | None = None
    scaling: Literal["training", "cohort", "as written"] = "training"
    competing_slope: float | None = None
    trained_on: str = ""
    endpoint: str | None = None
    outcome_columns: tuple[str, ...] = ()
    time_unit: str | None = None
    placeholder_genes: bool = False
    cohort_column: str | None = None
    cohorts: dict[str, _Cohort] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len({gene.gene for gene in self.genes}) < len(self.genes):
            raise ValueError("A gene is repeated")
        if self.endpoint not in (None, *ENDPOINTS) or self.time_unit not in (None, *DAYS_IN):
            raise ValueError("The endpoint or the time unit is none that survsel knows")
        if any({len(cohort.centers), len(cohort.scales)} != {len(self.genes)} for cohort in self.cohorts.values()):
            raise ValueError("A cohort's scaling does not cover the genes")


def write_signature(signature: Signature, path: PathName, with_patients: bool) -> None:
    marks = signature.fingerprints
    if marks.cohorts:
        marks = replace(marks, profiles_sha256=_digest(marks.cohorts))
    origin, genes = signature.origin, signature.gene_table()
    cohorts = {
        name: {
            "patients": cohort.patients,
            "events": cohort.events,
            "centers": cohort.scaling.center,
            "scales": cohort.scaling.scale,
            "baselines": _stored(cohort.baselines),
        }
        for name, cohort in signature.cohorts.items()
    }
    content = {
        "format": FORMAT,
        "version": VERSION,
        "genes": genes.assign(fill=signature.centers, symbol=genes["gene"].map(origin.symbols)).to_dict("records"),
        "covariates": [asdict(term) for term in signature.terms],
        "strata": signature.strata,
        "cutoff": signature.cutoff,
        "tertiles": signature.tertiles,
        "gene_cutoff": signature.gene_cutoff,
        "gene_tertiles": signature.gene_tertiles,
        "scaling": signature.scaling,
        "competing_slope": signature.competing_slope,
        "trained_on": origin.name,
        "endpoint": origin.endpoint,
        "outcome_columns": origin.outcome_columns,
        "time_unit": origin.time_unit,
        "placeholder_genes": origin.placeholder_genes,
        "preparation": origin.preparation,
        "provenance": signature.provenance,
        "baselines": _stored(signature.baselines),
        "cohort_column": signature.cohort_column,
        "cohorts": cohorts,
        "training_patients": {key: value for key, value in asdict(marks).items() if key != "cohorts"},
    }
    if marks.cohorts and with_patients:
        write_json([asdict(cohort) for cohort in marks.cohorts], _patients_file(path))
    write_json(content, path)


def read_signature(path: PathName) -> Signature:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"{path} is not a survsel signature. Use the signature.json that `select` wrote.")
        if header.version > VERSION:
            raise InputError(
                f"{path} has format version {header.version}, newer than this survsel reads ({VERSION}). "
                "Upgrade survsel."
            )
        stored = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} is damaged, or no signature: {error}. Restore it from a copy.") from error
    origin = Origin(
        name=stored.trained_on,
        endpoint=stored.endpoint,
        outcome_columns=stored.outcome_columns,
        time_unit=stored.time_unit,
        preparation=stored.preparation,
        symbols={gene.gene: gene.symbol for gene in stored.genes if gene.symbol},
        placeholder_genes=stored.placeholder_genes,
    )
    return Signature(
        genes=[gene.gene for gene in stored.genes],
        coefficients=np.array([gene.coefficient for gene in stored.genes]),
        centers=np.array([gene.center for gene in stored.genes]),
        scales=np.array([gene.scale for gene in stored.genes]),
        terms=stored.covariates,
        strata=stored.strata,
        baselines=_baselines(stored.baselines),
        cutoff=stored.cutoff,
        tertiles=stored.tertiles,
        gene_cutoff=stored.gene_cutoff,
        gene_tertiles=stored.gene_tertiles,
        scaling=stored.scaling,
        competing_slope=stored.competing_slope,
        origin=origin,
        cohort_column=stored.cohort_column,
        cohorts={name: _cohort(cohort) for name, cohort in stored.cohorts.items()},
        provenance=stored.provenance,
        fingerprints=_with_profiles(stored.training_patients, path),
    )


def _patients_file(path: PathName) -> Path:
    return Path(path).with_suffix(".patients.json")


def _digest(profiles: list[Profiles]) -> str:
    return hashlib.sha256(
        msgspec.json.encode([{"genes": one.genes, "packed": one.packed} for one in profiles])
    ).hexdigest()


def _with_profiles(marks: Fingerprints, path: PathName) -> Fingerprints:
    """With the profiles beside the signature, if they are there, whole, and its own."""
    try:
        profiles = msgspec.json.decode(_patients_file(path).read_bytes(), type=list[Profiles])
    except (OSError, msgspec.DecodeError):
        return marks
    return replace(marks, cohorts=profiles) if _digest(profiles) == marks.profiles_sha256 else marks


def _stored(baselines: dict[str, Baseline]) -> dict[str, Any]:
    return {label: baseline._asdict() for label, baseline in baselines.items()}


def _baselines(stored: dict[str, _Baseline]) -> dict[str, Baseline]:
    return {
        label: Baseline(*(np.array(part) if isinstance(part, list) else part for part in msgspec.structs.astuple(one)))
        for label, one in stored.items()
    }


def _cohort(stored: _Cohort) -> TrainingCohort:
    scaling = Scaling(np.array(stored.centers), np.array(stored.scales))
    return TrainingCohort(stored.patients, stored.events, scaling, _baselines(stored.baselines))
