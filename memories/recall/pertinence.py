"""Weighing a change by how much it has to do with what was asked.

A turn may say several things, and the change that matters is to the one that was asked about.
"""

import math
import re

from memories.sentences.pairs import Said

ANNOUNCES = 0.5  # from this chance up, a statement says that it is a change
# The cosine to the query at which a change counts once. One that is not announced must be nearer.
PAR_IF_ANNOUNCED, PAR_OTHERWISE = 0.19, 0.29
DOUBLING_STEP = 0.135  # a change counts double for each such step above par
COSINE_OF_A_WORD = 0.4  # without vectors, that of a change which shares a word with the query

_SERIAL_NUMBER = re.compile(r"\d{3}|_\w*\d")


def pertinence(query: Said, earlier: Said, later: Said) -> float:
    """Return the factor for the chance that `later` replaces `earlier`."""
    if later.change >= ANNOUNCES:
        return _by_closeness(query, later, PAR_IF_ANNOUNCED)
    if _is_about_another_item(query, earlier, later):
        return 0
    return _by_closeness(query, later, PAR_OTHERWISE)


def _by_closeness(query: Said, later: Said, par: float) -> float:
    cosines = (float(asked.dot(each)) for asked in query.vectors for each in later.vectors)
    by_words = COSINE_OF_A_WORD if query.terms & later.all_terms else par
    return math.exp2((max(cosines, default=by_words) - par) / DOUBLING_STEP)


def _is_about_another_item(query: Said, earlier: Said, later: Said) -> bool:
    """To someone who asks for ticket 123, a note on ticket 456 is no news."""
    left_out = (query.terms & earlier.terms) - later.all_terms
    return any(map(_SERIAL_NUMBER.search, left_out))
