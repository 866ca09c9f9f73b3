"""signature.json. Each version only adds keys, so one schema with defaults reads them all.

Since version 3, all that tells of single patients goes into a private file beside it, such as signature.patients.json.
A new key needs a field with a default in `_File`, an entry in `_content`, and its place in `read_signature`.
"""

import hashlib
import json
from contextlib import suppress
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
from survsel.model.rounding import Rounded, shareable
from survsel.model.signature import Provenance, Signature, TrainingCohort
from survsel.model.survival import Baseline
from survsel.storage.files import PathName, plain, write_json

FORMAT, VERSION = "survsel signature", 3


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
    rounded: bool = False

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
    has_patients_file: bool = False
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
    whole, public = _content(signature), _content(shareable(signature))
    private = {key: value for key, value in whole.items() if value != public[key]}
    if signature.fingerprints not in (Fingerprints(), Fingerprints(is_incomplete=True)):
        private["training_patients"] = asdict(signature.fingerprints)
    if private and with_patients:
        # The private file names the public one. The other way round, a hash would confirm a guess about the patients.
        write_json({"belongs_to": _formula_digest(public)} | private, _patients_file(path), private=True)
    write_json(public, path)


def _content(signature: Signature) -> dict[str, Any]:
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
        "has_patients_file": signature.fingerprints != Fingerprints(),
    }
    return dict(plain(content))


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
        stored = _with_private(msgspec.json.decode(text, type=_File), json.loads(text), path)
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
        fingerprints=stored.training_patients,
    )


def _patients_file(path: PathName) -> Path:
    return Path(path).with_suffix(".patients.json")


def _formula_digest(public: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps([public["genes"], public["baselines"]], sort_keys=True).encode()).hexdigest()


def _with_private(stored: _File, public: dict[str, Any], path: PathName) -> _File:
    """With what the private file beside it adds, if that is there, whole, and its own."""
    if stored.has_patients_file:
        stored.training_patients = Fingerprints(is_incomplete=True)
    with suppress(OSError, msgspec.DecodeError):
        private = msgspec.json.decode(_patients_file(path).read_bytes(), type=dict[str, Any] | list[Profiles])
        if isinstance(private, list):  # version 2
            packed = msgspec.json.encode([{"genes": one.genes, "packed": one.packed} for one in private])
            if hashlib.sha256(packed).hexdigest() == stored.training_patients.profiles_sha256:
                stored.training_patients = replace(stored.training_patients, cohorts=private)
        elif private.get("belongs_to") == _formula_digest(public):
            return msgspec.convert(public | {"training_patients": asdict(stored.training_patients)} | private, _File)
    return stored


def _stored(baselines: dict[str, Baseline]) -> dict[str, Any]:
    return {label: one._asdict() | {"rounded": isinstance(one, Rounded)} for label, one in baselines.items()}


def _baselines(stored: dict[str, _Baseline]) -> dict[str, Baseline]:
    found = {}
    for label, one in stored.items():
        parts: Any = (getattr(one, name) for name in Baseline._fields)
        kind = Rounded if one.rounded else Baseline
        found[label] = kind._make(np.array(part) if isinstance(part, list) else part for part in parts)
    return found


def _cohort(stored: _Cohort) -> TrainingCohort:
    scaling = Scaling(np.array(stored.centers), np.array(stored.scales))
    return TrainingCohort(stored.patients, stored.events, scaling, _baselines(stored.baselines))
