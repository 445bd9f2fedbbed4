"""Ranking a project: well-named source first, then tests, generated files and mere fragments.

Each is a share of a score and not an amount, so that it suits any model's cosines.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from memories.indexing.code import FRAGMENT, is_code, name_mark, role_mark
from memories.recall.hits import Hit
from memories.recall.neighbourhood import Floats
from memories.recall.query import Question
from memories.text.file_roles import FileRole
from memories.text.locators import COMMIT

GAINED_BY_ITS_NAME = 0.2  # if its path and definitions have all of the question's words
LOST_BY_A_FRAGMENT = 0.4  # of its cosine
LOST_BY_ITS_ROLE = 0.25
LOST_BY_A_COMMIT = 0.15
SAME_FILE = 0.5  # how far another passage of a file counts as a repetition

_ASKS_FOR = {
    FileRole.TEST: re.compile(
        r"(?:\b|_|py|unit|conf)test|\b(?:specs?\b|fixture|mock|snapshot)|测试|用例|单测", re.I
    ),
    FileRole.GENERATED: re.compile(r"generated|codegen|migration|自动生成|生成的|迁移", re.I),
}
# A commit tells what happened, and not where something is or how it works.
_ASKS_FOR_A_PLACE = re.compile(
    r"\bwhere\b|\bhow (?:do|does|is|are|can|to)\b|哪里|在哪|怎么|如何", re.I
)


def marks_needed(question: Question) -> list[str]:
    return [FRAGMENT, *map(role_mark, [*FileRole, COMMIT]), *map(name_mark, question.idf)]


def trust_in_cosine(weights: Mapping[str, Floats], coverage: Floats) -> Floats:
    """A few words are near to many questions, so they must also be the question's words."""
    return 1 - LOST_BY_A_FRAGMENT * weights[FRAGMENT] * (1 - coverage)


def gain_by_place(question: Question, weights: Mapping[str, Floats]) -> Floats:
    """Return the share of its score that each candidate gains, or loses, by where it is.

    One that defines a name in the question loses nothing for being a test or generated.
    """
    nothing, total = np.zeros_like(weights[FRAGMENT]), sum(question.idf.values())
    named = sum(
        (weights[name_mark(term)] * idf / total for term, idf in question.idf.items()), nothing
    )
    unwanted = [role for role, asks in _ASKS_FOR.items() if not asks.search(question.text)]
    is_aside = np.max([nothing, *(weights[role_mark(role)] for role in unwanted)], axis=0)
    defines = np.max([nothing, *(weights[mark] for mark in question.definitions)], axis=0)
    is_past = weights[role_mark(COMMIT)] * bool(_ASKS_FOR_A_PLACE.search(question.text))
    lost = LOST_BY_ITS_ROLE * is_aside * (defines == 0) + LOST_BY_A_COMMIT * is_past
    return GAINED_BY_ITS_NAME * named - lost


def repetition_of_files(hits: Sequence[Hit]) -> Floats:
    """An agent opens the file that it is shown, so another file tells it more."""
    files = np.array(
        [hit.drawer.source_id if is_code(hit.drawer) else np.nan for hit in hits], float
    )
    return SAME_FILE * (files[:, None] == files)
