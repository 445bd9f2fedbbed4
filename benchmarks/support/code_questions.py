"""The code benchmark's questions, and the installed source that they are about."""

import csv
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path

QUESTIONS = Path(__file__).parents[1] / "code_questions" / "questions.tsv"
HALVES = ("tuning", "held-out")
PARTS = [
    *(f"django/core/{name}" for name in "cache files handlers mail serializers".split()),
    *(f"django/core/{name}.py" for name in "exceptions paginator signing validators".split()),
    *(f"django/{name}" for name in "dispatch http middleware urls".split()),
    "django/contrib/auth",
    "django/contrib/sessions",
    "django_q",
    "uvicorn",
]


@dataclass(frozen=True)
class Question:
    text: str
    files: frozenset[str]  # any one of them answers it
    half: str


def read() -> list[Question]:
    """Read the questions. They go to the two halves in turn."""
    with QUESTIONS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Question(row["question"], frozenset(row["files"].split()), HALVES[number % 2])
        for number, row in enumerate(rows)
    ]


def copy_source(folder: Path) -> None:
    """Copy the Python files that the questions are about from this environment to the folder."""
    installed = Path(sysconfig.get_path("purelib"))
    for part in (installed / name for name in PARTS):
        for file in part.rglob("*.py") if part.is_dir() else [part]:
            copy = folder / file.relative_to(installed)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    answers = {name for question in read() for name in question.files}
    if missing := sorted(name for name in answers if not (folder / name).is_file()):
        raise SystemExit(f"The installed packages no longer have {', '.join(missing)}.")
