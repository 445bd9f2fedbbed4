"""Deciding on a file's new version that repeats words which were corrected."""

import pytest

from tests.support.helpers import mine, revise, saying, texts, upload, write

pytestmark = pytest.mark.django_db

OLD = "The harvest starts on Monday. Six pickers are booked."
CORRECTED = "The harvest starts on Friday. Six pickers are booked."
NEW = "The harvest starts on Monday. Eight pickers are booked."
BOTH = "The harvest starts on Friday. Eight pickers are booked."


@pytest.mark.parametrize("is_uploaded", [True, False])
@pytest.mark.parametrize(
    ("decision", "given", "left"),
    [("accept", {}, NEW), ("reject", {}, CORRECTED), ("correct", {"text": BOTH}, BOTH)],
)
def test_one_version_is_left(tmp_path, is_uploaded, decision, given, left):
    def store(text):
        write(tmp_path, {"plan.md": text})
        return upload(tmp_path / "plan.md", replace=True) if is_uploaded else mine(tmp_path)

    store(OLD)
    revise("correct", saying(OLD), text=CORRECTED)
    store(NEW)
    assert texts() == [CORRECTED]
    revise(decision, saying(NEW), **given)
    assert texts() == [left]
