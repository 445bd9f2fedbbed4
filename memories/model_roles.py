"""Assigning a model to a role, such as extraction or embedding, and testing that it answers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any, TypedDict, Unpack
from urllib.parse import urlsplit

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from memories import jobs
from memories.callers import Caller
from memories.db import audit
from memories.db.locks import lock_until_commit
from memories.documents import media
from memories.errors import BadReply, InvalidInput, NotFound, Unavailable
from memories.indexing.vectors import EMBED_JOB
from memories.models import Job, ModelRole, Purpose
from memories.providers.endpoints import chat, embedding, reranking, transcription
from memories.providers.endpoints.endpoint import Endpoint
from memories.providers.sound import RATE

_EMBEDDING_SETTINGS = {"query_prefix", "passage_prefix", "dimensions"}


QUESTION = "When do the pears ripen?"
PASSAGES = ["The ladder is in the shed.", "The pears ripen in September."]


class RoleSettings(TypedDict, total=False):
    endpoint: str
    model: str
    key_variable: str
    timeout_seconds: int
    daily_tokens: int
    query_prefix: str
    passage_prefix: str
    dimensions: int


@dataclass(frozen=True)
class RoleCheck:
    role: str
    works: bool
    detail: str
    seconds: float


def list_roles(*, caller: Caller) -> QuerySet[ModelRole]:
    """List the roles that have a model."""
    return ModelRole.objects.all()


def get_role(*, caller: Caller, role: str) -> ModelRole:
    """Get one role's model, and the tokens that it has used today."""
    if found := ModelRole.objects.filter(role=role).first():
        return found
    raise NotFound(f"No model has the {role} role.")


@transaction.atomic
def set_role(*, caller: Caller, role: str, **changes: Unpack[RoleSettings]) -> ModelRole:
    """Give a role a model, or change some of the role's settings.

    Jobs that were waiting for the role go on. After a change of the embedding model, every drawer
    is embedded again.
    """
    lock_until_commit("model roles")
    row = ModelRole.objects.filter(role=role).first() or ModelRole(role=role)
    vars(row).update(_reset_outdated(changes, row), **changes)
    row.dimensions = row.dimensions or None
    for name in ("endpoint", "model"):
        if not getattr(row, name):
            raise InvalidInput(f"{name}: A role needs an endpoint and a model.")
    if role not in (Purpose.EMBEDDING, Purpose.IMAGE_EMBEDDING):
        for name in filter(changes.get, _EMBEDDING_SETTINGS):
            raise InvalidInput(f"{name}: Only the embedding roles have this setting.")
    row.save()
    audit.note(row)
    _resume_jobs(role)
    return row


@transaction.atomic
def remove_role(*, caller: Caller, role: str) -> dict[str, str]:
    """Remove a role's model. Everything that the model produced is kept.

    Embedding goes back to the model that Palace runs itself.
    """
    row = get_role(caller=caller, role=role)
    audit.note(row)
    row.history.all().delete()
    row.delete()
    _resume_jobs(role)
    return {"id": role}


def try_role(*, caller: Caller, role: str) -> RoleCheck:
    """Send a role's model a small request, and report whether it works or what is wrong.

    If the model works, the jobs that were waiting for it go on.
    """
    endpoint = Endpoint(get_role(caller=caller, role=role))
    started = time.monotonic()
    try:
        works, detail = True, _CHECKS.get(role, _check_language)(endpoint)
        _resume_jobs(role)
    except Unavailable as error:
        works, detail = False, str(error)
    seconds = round(time.monotonic() - started, 2)
    return RoleCheck(role, works, detail, seconds)


def _reset_outdated(changes: RoleSettings, row: ModelRole) -> dict[str, Any]:
    """Return blanks for the settings that must not carry over to a new host or a new model.

    One host's key must not be sent to another, and prefixes and dimensions belong to their model.
    """
    hosts = (urlsplit(url)[:2] for url in (row.endpoint, changes.get("endpoint", row.endpoint)))
    outdated: dict[str, Any] = {"key_variable": ""} if len(set(hosts)) > 1 else {}
    if changes.get("model", row.model) != row.model:
        outdated |= {"query_prefix": "", "passage_prefix": "", "dimensions": None}
    return outdated


@transaction.atomic
def _resume_jobs(role: str) -> None:
    jobs.retry_waiting(Job.objects.all())
    if role == Purpose.EMBEDDING:
        jobs.request(EMBED_JOB)
    elif role in (Purpose.VISION, Purpose.IMAGE_EMBEDDING):
        media.queue_picture_jobs()


def _check_language(endpoint: Endpoint) -> str:
    chat.ask(endpoint, "Answer in a few words.", "What colour is a ripe pear?")
    return "It answers."


def _check_vision(endpoint: Endpoint) -> str:
    answer = chat.ask(endpoint, "Answer in English.", "What colour is this?", jpeg=_red_square())
    if "red" not in answer.casefold():
        raise BadReply("The model did not see that a picture is red. Is it a vision model?")
    return "It sees pictures."


def _check_embedding(endpoint: Endpoint) -> str:
    embedder = embedding.RemoteEmbedder(endpoint.role)
    wrong, right = embedder.embed_passages(PASSAGES)
    query = embedder.embed_query(QUESTION)
    _check_order([each.dot(query).max(initial=0) for each in (wrong, right)])
    return f"It gives vectors of {len(query):,} dimensions."


def _check_image_embedding(endpoint: Endpoint) -> str:
    sizes = {len(embedding.embed_for_pictures(endpoint, each)) for each in (_red_square(), "red")}
    if len(sizes) > 1:
        raise BadReply("The model's vectors for pictures and for text have different sizes.")
    return f"It gives vectors of {sizes.pop():,} dimensions for pictures and text."


def _check_rerank(endpoint: Endpoint) -> str:
    _check_order(list(reranking.judge(endpoint, QUESTION, PASSAGES)))
    return "It ranks passages."


def _check_asr(endpoint: Endpoint) -> str:
    transcription.transcribe(endpoint, np.zeros(RATE, np.int16))
    return "It takes sound."


def _check_order(scores: list[Any]) -> None:
    if scores[0] >= scores[1]:
        raise BadReply("The model ranked an irrelevant passage first. Is it the right model?")


def _red_square() -> bytes:
    from PIL import Image

    Image.new("RGB", (224, 224), "red").save(jpeg := BytesIO(), "JPEG")
    return jpeg.getvalue()


_CHECKS: dict[str, Callable[[Endpoint], str]] = {
    Purpose.VISION: _check_vision,
    Purpose.EMBEDDING: _check_embedding,
    Purpose.IMAGE_EMBEDDING: _check_image_embedding,
    Purpose.RERANK: _check_rerank,
    Purpose.ASR: _check_asr,
}
