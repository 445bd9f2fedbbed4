"""A multipart form with one file, which is read as it is sent."""

import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

BLOCK_BYTES = 2**16


class Form:
    def __init__(self, file: Path, fields: Mapping[str, object]) -> None:
        boundary = secrets.token_hex(16)
        opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
        parts = [f'{opening}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items()]
        parts.append(
            f"{opening}\"file\"; filename*=UTF-8''{quote(file.name, errors='replace')}\r\n\r\n"
        )
        self._file = file
        self._head, self._tail = "".join(parts).encode(), f"\r\n--{boundary}--\r\n".encode()
        self.headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(len(self._head) + file.stat().st_size + len(self._tail)),
        }

    def __iter__(self) -> Iterator[bytes]:
        yield self._head
        with self._file.open("rb") as content:
            yield from iter(lambda: content.read(BLOCK_BYTES), b"")
        yield self._tail
