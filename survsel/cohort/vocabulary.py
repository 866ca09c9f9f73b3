"""What a column's name says about it: an ID, a gene annotation, an outcome or another clinical fact."""

import re
from typing import NamedTuple


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


def plain(name: str) -> str:
    """Lower-case words joined by underscores, without what GEO, GDC and repeated headers add to a name."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", name).lower()
    name = re.sub(r"[:.]ch[12]$| \(\d+\)$|^(cases|demographic|diagnoses)\.|\.(demographic|diagnoses)$", "", name)
    return re.sub(r"[\W_]+", "_", name).strip("_").replace("follow_up", "followup")


_ID = "(_?(id|ids|identifier|barcode|name|no|number))?"
SAMPLE_ID = re.compile(rf"(sample|array|specimen|aliquot|bcr_sample)s?{_ID}|id|barcode|geo_accession|gsm")
PATIENT_ID = re.compile(rf"(x_)?(patient|case|subject|participant|donor|bcr_patient){_ID}|(case_)?submitter_id|pid")
GENE_SYMBOL = re.compile(r"(hugo_|hgnc_|gene_?)?symbol|gene_?name")
ENTREZ_ID = re.compile(r"entrez(_?gene)?(_?id)?")
GENE_ID = re.compile(rf"(gene|probe|probe_?set|feature|transcript|ensembl(_gene)?)s?{_ID}|id_ref|hybridization_ref")
_DESCRIPTION = re.compile(r"name|description")
GENE_POSITION = re.compile(r"(gene_)?(length|chr(om(osome)?)?|start|end|strand)")
ROW_NAMES = re.compile(r"|x|unnamed_0|index|row_?names?|index_level_0")
NO_NAME = ("", "NA", "NaN", "--", "---", "#N/A")
# Spreadsheet totals, and the counters that HTSeq and STAR append.
SUMMARY_ROW = re.compile(r"(?i:(grand )?totals?:?|sum|mean|average)|__[a-z_]+(aQual)?|N_(unmapped|multim|noF|ambig)\w*")

_ABBREVIATIONS = "os dss css dfs dfi pfs pfi rfs efs mfs dmfs drfs"
_RELAPSE = "relapse relapsed recurrence recurred progression progressed"
_DEATH = "death dead died deceased vital alive living survived"
_TIME = "time times days months years weeks day month mo yrs futime survtime duration followup fu t"
_STATUS = "status stat fustat event events ind indicator outcome e"
_OTHER = "overall survival surv free disease specific distant metastasis last contact to of in at or x patient"
_CENSORING = r"cens(or\w*)?"
_OUTCOME_WORD = re.compile(_any_of(f"{_ABBREVIATIONS} {_RELAPSE} {_DEATH} {_TIME} {_STATUS} {_OTHER} {_CENSORING}"))
_AFTER_THE_START = f"{_RELAPSE} {_DEATH} {_CENSORING} survival surv followup event outcome last_contact"
_ENDPOINT = re.compile(
    rf"(^|_)({_any_of(_ABBREVIATIONS)}(time|status|event|days|months|years)?"
    rf"|{_any_of(_AFTER_THE_START)}(\d+[a-z]*)?)(_|$)"
)
_CLINICAL = re.compile(
    "(^|_)"
    + _any_of(
        "age sex gender stage grade race ethnicity bmi weight height batch plate site cent(er|re) cohort smok(ing|er) "
        "treatment therapy chemo(therapy)? arm ecog karnofsky ipi size nodes? subtype histology purity status group "
        "date year years days months time response class label id score tumou?r"
    )
    + "(_|$)"
)
_CODED = re.compile(r"^[A-Z][A-Za-z]{0,3}\d|\d{3}")


def is_label(name: str) -> bool:
    """Whether a column so named holds IDs or annotations, which stay text even if they are all digits."""
    word = plain(name)
    kinds = SAMPLE_ID, PATIENT_ID, GENE_SYMBOL, ENTREZ_ID, GENE_ID, _DESCRIPTION
    return word in ("", "unnamed_0") or any(kind.fullmatch(word) for kind in kinds)


def could_be_word(name: str) -> bool:
    """A quick test that clears most probe and gene IDs, such as ``Os.12345.1.S1_at``, of being clinical names."""
    return not _CODED.search(name)


def is_endpoint(name: str) -> bool:
    """Whether the name tells of something learnt during follow-up."""
    return outcome_name(name) is not None or _ENDPOINT.search(plain(name)) is not None


def is_clinical(name: str) -> bool:
    return _CLINICAL.search(plain(name)) is not None


class OutcomeName(NamedTuple):
    """``role`` is time, status, or empty if only the values can tell. ``endpoints`` is empty if any would fit."""

    role: str
    endpoints: frozenset[str]


_SPELT_OUT = {
    "overall": "os",
    "disease_free": "dfs",
    "disease_specific": "dss",
    "progression_free": "pfs",
    "relapse_free": "rfs",
    "recurrence_free": "rfs",
    "event_free": "efs",
}


def outcome_name(name: str) -> OutcomeName | None:
    """What a name made only of outcome words stands for; None for any other, such as ``er_status``."""
    text = re.sub(rf"^({_any_of(_ABBREVIATIONS)}|survival|vital)(?=[a-z]{{4}})", r"\1_", plain(name))
    for phrase, abbreviation in _SPELT_OUT.items():
        text = text.replace(phrase, abbreviation)
    words = set(text.split("_"))
    if "year_of" in text or text in ("day", "month", "mo", "fu") or not all(map(_OUTCOME_WORD.fullmatch, words)):
        return None
    endpoints = words & set(_ABBREVIATIONS.split())
    if not endpoints and words & {*_RELAPSE.split(), "metastasis"}:
        endpoints = set(_ABBREVIATIONS.split()) - {"os", "dss", "css"}
    elif not endpoints and words & set(_DEATH.split()):
        endpoints = {"os", "dss", "css"}
    if len(text) == 1 or text in ("metastasis", "distant_metastasis", "disease_status"):
        return None
    if words & set(_TIME.split()) and "status" not in words:
        return OutcomeName("time", frozenset(endpoints))
    if words & set(_STATUS.split()) or re.search(_CENSORING, text):
        return OutcomeName("status", frozenset(endpoints))
    return OutcomeName("", frozenset(endpoints)) if endpoints or words & {"survival", "surv"} else None


def hides_direction(name: str) -> bool:
    """Whether 1 in a status column so named could as well mean that nothing happened."""
    return (
        re.search(rf"(^|_)({_CENSORING}|alive|living|survived)(_|$)|^(survival|surv)$|free$", plain(name)) is not None
    )
