"""Reading LoCoMo's published file format (`locomo.json`)."""

import argparse
import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.support.driver import Palace

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "inference", 4: "single-hop", 5: "adversarial"}

Turn = dict[str, str]  # as POST /conversations takes it


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    evidence: frozenset[str]  # turn ids


@dataclass(frozen=True)
class Sample:
    name: str
    sessions: dict[str, list[Turn]]
    questions: list[Question]


def read(path: Path) -> list[Sample]:
    """Read the samples. Questions whose evidence is not in their conversation are left out."""
    samples, data = [], path.read_bytes()
    for raw in json.loads(gzip.decompress(data) if path.suffix == ".gz" else data):
        sessions = dict(_sessions(raw["conversation"]))
        ids = {turn["id"] for turns in sessions.values() for turn in turns}
        questions = [
            Question(qa["question"], CATEGORIES.get(qa["category"], str(qa["category"])), evidence)
            for qa in raw["qa"]
            if (evidence := frozenset(re.findall(r"D\d+:\d+", str(qa.get("evidence")))) & ids)
        ]
        samples.append(Sample(raw["sample_id"], sessions, questions))
    return samples


def _sessions(conversation: dict[str, Any]) -> Iterator[tuple[str, list[Turn]]]:
    numbers = sorted(
        int(m[1]) for key in conversation if (m := re.fullmatch(r"session_(\d+)", key))
    )
    for key in (f"session_{number}" for number in numbers):
        written = conversation[f"{key}_date_time"]
        time = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).isoformat()
        turns = [_turn(raw, time, conversation.get("speaker_a")) for raw in conversation[key]]
        if spoken := [turn for turn in turns if turn["text"]]:
            yield key, spoken


def _turn(raw: dict[str, Any], time: str, user: str | None) -> Turn:
    caption = raw.get("blip_caption")
    return {
        "id": raw["dia_id"],
        "speaker": raw["speaker"],
        "origin": raw.get("origin") or ("user" if raw["speaker"] == user else "other_person"),
        "text": f"{raw['text'].strip()} [photo: {caption}]".strip()
        if caption
        else raw["text"].strip(),
        "time": time,
    }


def store(palace: Palace, samples: list[Sample]) -> None:
    """Put each sample in a wing of its own, and wait for its vectors."""
    for sample in samples:
        for key, turns in sample.sessions.items():
            conversation = {"wing": sample.name, "key": f"{sample.name}/{key}", "turns": turns}
            palace.api("POST", "/conversations", conversation)
    palace.wait_until_embedded()


def distinct_questions(samples: list[Sample]) -> list[str]:
    return list(dict.fromkeys(each.text for sample in samples for each in sample.questions))


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the arguments of every benchmark that reads a LoCoMo file."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", type=Path, help="in LoCoMo's format")
    parser.add_argument("--keep", type=Path, help="a folder to work in, which a later run reuses")
    return parser
