"""The fields of a case file, and the other names that people give them."""

import re
import unicodedata
from functools import lru_cache

# For each field, its other usual names. Where a file has two of them, the user must choose.
SYNONYMS = {
    "id": "case_id test_id sample_id fall_id kennung nr",
    "input": "question prompt query user_input messages conversation frage eingabe anfrage",
    "output": (
        "answer response completion actual_output model_output provideroutput output_a answer_a"
        " response_a antwort ausgabe antwort_a"
    ),
    "output_b": "answer_b response_b antwort_b ausgabe_b",
    "reference": (
        "expected expected_output expected_answer expected_behaviour expected_behavior"
        " reference_answer ground_truth target ideal key_statement kernaussage referenz"
        " musterantwort musterlösung musterloesung erwartet erwartete_antwort"
    ),
    "context": "source contexts retrieval_context retrieved_contexts kontext quelle quelltext",
    "keywords": (
        "key_terms schlüsselwörter schluesselwoerter schlüsselbegriffe stichwörter stichworte"
        " begriffe"
    ),
    "rubric": "rubrik",
    "thresholds": "schwellen",
    "tags": "tag schlagwörter",
    "kind": "art",
    "high_risk": "risk risiko",
    "must_pass": "",
    "label": "human human_label human_verdict human_score mensch menschlich bewertung",
    "rater": (
        "rater_id rater_name annotator annotator_id annotator_name labeler labeler_id labeller"
        " labeller_id labeled_by labelled_by reviewer reviewer_id worker worker_id workerid coder"
        " coder_id completed_by participant participant_id bewerter bewerterin annotatorin prüfer"
        " prüferin evaluator evaluator_id"
    ),
    "note": "notiz",
    "failure_modes": "failure_mode fehlerarten fehlerart",
    "verdict": "judge_verdict judge_label llm_verdict llm_label urteil",
    "verdict_swapped": "",
    "score": "judge_score punkte punktzahl",
    "scores": "",
    "overall": "",
    "reason": "reasoning explanation rationale judge_reason begründung begruendung",
}

FIELD_OF = {name: field for field, names in SYNONYMS.items() for name in (field, *names.split())}


def composed(text: str) -> str:
    """The text with each umlaut as one character. macOS often saves it as two."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


@lru_cache(maxsize=1000)
def normalised(column: str) -> str:
    """Padding, letter case, and spaces, dashes or camel case between words make no difference."""
    bare = composed(column).strip(" \t\"'\ufeff\xa0")
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", bare)
    name = re.sub(r"[\s_-]+", "_", spaced.lower()).strip("_:.")
    return "provideroutput" if name == "provider_output" else name


def field_of(column: str) -> str | None:
    return FIELD_OF.get(normalised(column))
