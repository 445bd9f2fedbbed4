"""Downloading and converting local models into PALACE_CACHE, which all homes share."""

import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from filelock import FileLock

from memories.errors import ModelMissing

# Part of every fingerprint: raise it when conversion changes the vectors a model gives.
FORMAT = "bert-int8-1"

CARD = "card.json"
ENCODER = "encoder.onnx"
TOKENIZER = "tokenizer.json"
WORDS = "words.npy"
WORD_SCALES = "word-scales.npy"
TUNED = "tuned-2"  # a folder; raise its number when tuning changes, and it is made again
CONFIG, WEIGHTS = "config.json", "model.safetensors"  # only in a model that is not yet converted

PROGRESS_SECONDS = 0.5

Model = TypeVar("Model")


@dataclass(frozen=True)
class ModelCard:
    """What Palace needs to know to run a converted model."""

    name: str
    fingerprint: str
    dimensions: int
    max_tokens: int
    first_token_pooling: bool


class _ConversionFailed(Exception):
    pass


def read_card(folder: Path) -> ModelCard:
    return ModelCard(**json.loads((folder / CARD).read_bytes()))


def is_folder(model: str) -> bool:
    """Whether the model is named by an absolute path, and not by its name on Hugging Face."""
    return Path(model).is_absolute()


def find_converted(fingerprint: str) -> Path | None:
    """Return the folder of the converted model with this fingerprint, if the cache has it."""
    folder = Path(settings.PALACE_CACHE, "models", fingerprint)
    return folder if (folder / CARD).exists() else None


def obtain(model: str) -> Path:
    """Return the converted model's folder. Only the first call for a model uses the network."""
    try:
        pointer = Path(settings.PALACE_CACHE, "names", _cache_key(model))
        if folder := _follow_pointer(pointer):
            return _tuned(folder)
        pointer.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(pointer.with_suffix(".lock")):
            return _tuned(_follow_pointer(pointer) or _convert(model, pointer))
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}"
    except _ConversionFailed as error:
        cause = str(error).rstrip(".")
    name = model if is_folder(model) else model.partition("@")[0]
    raise ModelMissing(
        f"The model {name} is missing ({cause}). Connect to the internet once, or set "
        "PALACE_MODEL_MIRROR to a Hugging Face mirror, or PALACE_EMBEDDING_MODEL to a folder that "
        "holds it."
    )


def fingerprint_of(model: str) -> str:
    """Return the model's fingerprint without loading it, or "" if the cache does not have it."""
    with suppress(OSError):
        if folder := _follow_pointer(Path(settings.PALACE_CACHE, "names", _cache_key(model))):
            return folder.name
    return ""


def discard(fingerprint: str) -> None:
    if folder := find_converted(fingerprint):
        shutil.rmtree(folder)


def load(runner: Callable[[Path], Model], folder: Path) -> Model:
    try:
        return runner(folder)
    except Exception as error:  # onnxruntime and tokenizers raise bare Exceptions
        raise ModelMissing(
            f"The model in {folder} is damaged or of the wrong kind ({error}). "
            "Delete that folder, and it is fetched again."
        ) from error


def _cache_key(model: str) -> str:
    identity = f"{FORMAT} {model}"
    if is_folder(model):
        weights = Path(model, WEIGHTS).stat()
        identity += f" {weights.st_size} {weights.st_mtime_ns}"
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _follow_pointer(pointer: Path) -> Path | None:
    """A pointer is a file that is named after a model, and holds that model's fingerprint."""
    return find_converted(pointer.read_text()) if pointer.exists() else None


def _tuned(folder: Path) -> Path:
    """Tune a model that was converted earlier. If that fails, the model runs as it is."""
    if not (folder / TUNED).exists():
        with suppress(OSError), FileLock(folder / "tuning.lock"):  # the cache may be read-only
            if not (folder / TUNED).exists():
                command = [sys.executable, "-P", "-m", "memories.providers.local.tune", str(folder)]
                subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    return folder


def _convert(model: str, pointer: Path) -> Path:
    # The workspace is kept after a failure, so that the next try skips the finished files.
    workspace = pointer.with_suffix(".partial")
    workspace.mkdir(exist_ok=True)
    _run_converter(model, workspace)
    fingerprint = read_card(workspace / "converted").fingerprint
    folder = Path(settings.PALACE_CACHE, "models", fingerprint)
    if not find_converted(fingerprint):
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(exist_ok=True)
        (workspace / "converted").rename(folder)
    pointer.write_text(fingerprint)
    shutil.rmtree(workspace)
    return folder


def _run_converter(model: str, workspace: Path) -> None:
    """Download and convert the model in a child process, and show the download's progress."""
    module, pipe = "memories.providers.local.convert", subprocess.PIPE
    command = [sys.executable, "-P", "-m", module, model, str(workspace)]
    if settings.PALACE_MODEL_MIRROR:
        command.append(settings.PALACE_MODEL_MIRROR)
    progress = _DownloadProgress(model, workspace / "download")
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
    ) as child:
        try:
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    cause, log = child.communicate(timeout=PROGRESS_SECONDS)
                progress.update()
        finally:
            child.kill()  # if this process was interrupted
            progress.end_line()
    if child.returncode:
        if not cause:  # the child crashed, so its traceback is the only clue
            sys.stderr.write(log)
        raise _ConversionFailed(cause.strip() or f"conversion exited {child.returncode}")


class _DownloadProgress:
    """Tells on stderr how large a download is, and how much of it has reached its folder."""

    def __init__(self, model: str, folder: Path) -> None:
        self._repository, _, self._revision = model.partition("@")
        self._folder = folder
        self._total: int | None = None
        self._last_step = -1
        self._is_line_open = False

    def update(self) -> None:
        # Until the first file has come, the hub may be out of reach, and must not be waited for.
        if not (self._folder / CONFIG).exists():
            return
        if self._total is None:
            self._total = self._fetch_size()
            size = f" ({self._total / 1e6:,.0f} MB)" if self._total else ""
            print(f"Downloading {self._repository}{size}. This happens once.", file=sys.stderr)
        if not self._total:
            return
        done = min(self._measure_folder(), self._total)
        percent = 100 * done // self._total
        # A terminal rewrites one line. A log gets a new line for every tenth.
        is_terminal = sys.stderr.isatty()
        if (step := percent if is_terminal else percent // 10) <= self._last_step:
            return
        self._last_step, self._is_line_open = step, is_terminal
        line = f"  {done / 1e6:,.0f} of {self._total / 1e6:,.0f} MB ({percent}%)"
        if percent == 100:
            line += ". Preparing the model for this machine."
        print(f"\r{line}" if is_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    def end_line(self) -> None:
        if self._is_line_open:
            print(file=sys.stderr)

    def _measure_folder(self) -> int:
        with suppress(FileNotFoundError):  # a finished file was just renamed
            return sum(file.stat().st_size for file in self._folder.rglob("*") if file.is_file())
        return 0

    def _fetch_size(self) -> int:
        """Return the bytes of the model's two large files, or 0 if the hub does not tell."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        revision, mirror = self._revision or None, settings.PALACE_MODEL_MIRROR or None
        urls = (
            hf_hub_url(self._repository, name, revision=revision, endpoint=mirror)
            for name in (WEIGHTS, TOKENIZER)
        )
        try:
            return sum(get_hf_file_metadata(url, token=False).size or 0 for url in urls)
        except Exception:  # the child meets the same failure, and reports it
            return 0
