"""Fuzz the REST API of a scratch server with Schemathesis.

    uv run --group fuzz python -m benchmarks.fuzz_api

Purely generated requests would nearly all end in a 400 or a 404, so most are mixed with a request
that succeeds on real rows. `SafeValues` then replaces every address and path.
"""

import argparse
import json
import os
import random
import re
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import hypothesis
import schemathesis
from hypothesis.errors import Unsatisfiable
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from benchmarks.support.driver import Palace, workspace
from palace import startup

CHECKS = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# The stand-in endpoint is not a real model, so these error codes are expected.
MODEL_FAILURES = {"bad_reply", "model_missing"}
LOOKS_LIKE_A_PLACE = re.compile("url|endpoint|address|path|folder|dir(?!ection)|transcript")


class SafeValues:
    """Fixed values for every field that could lead Palace to a host, a file or a variable."""

    def __init__(self, folder: Path, url: str) -> None:
        self._values = {
            **dict.fromkeys(["callback_url", "endpoint"], url),
            "url": url.replace("http", "json", 1),  # a channel's
            **dict.fromkeys(["path", "folder", "mine"], str(folder)),
            "transcript": str(folder / "jam.md"),
            "extra_paths": [str(folder)],
            "key_variable": "",
        }

    def require_covered(self, names: set[str]) -> None:
        if loose := set(filter(LOOKS_LIKE_A_PLACE.search, names)) - self._values.keys():
            raise SystemExit(f"Add these fields to SafeValues first: {', '.join(sorted(loose))}")

    def apply_to(self, body: dict[str, Any]) -> dict[str, Any]:
        """Replace the fields' values. A boolean `mine` is a switch, not a path, and so stays."""
        return {
            name: each
            if name == "mine" and isinstance(each, bool)
            else self._values.get(name, each)
            for name, each in body.items()
        }


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_: Any) -> None:
        """Print nothing."""


@contextmanager
def receiving() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


class Fuzzer:
    def __init__(self, palace: Palace, safe_values: SafeValues, seed: int) -> None:
        self.safe_values, self.seed, self.rng = safe_values, seed, random.Random(seed)
        self.headers = {"Authorization": f"Bearer {palace.token}"}
        self.statuses: Counter[int] = Counter()
        self.succeeded: set[str] = set()
        self.failures: set[tuple[str, str]] = set()

    def run(self, name: str, operation: Any, valid: dict[str, Any], examples: int) -> None:
        cases: list[Any] = []
        for mode in schemathesis.GenerationMode:
            cases += self._generated(operation.as_strategy(generation_mode=mode), examples)
        self.rng.shuffle(cases)
        for case in cases:
            self._mix_with_valid(case, valid)
            self._send(name, case)

    def _generated(self, strategy: Any, examples: int) -> list[Any]:
        cases: list[Any] = []
        settings = hypothesis.settings(
            max_examples=examples,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )

        def keep(case: Any) -> None:
            cases.append(case)

        try:
            hypothesis.seed(self.seed)(settings(hypothesis.given(strategy)(keep)))()
        except (Unsatisfiable, schemathesis.core.control.SkipTest):
            return []  # nothing about it can be made invalid
        return cases

    def _mix_with_valid(self, case: Any, valid: dict[str, Any]) -> None:
        """Keep a random share of the generated fields, and take the rest from the valid request."""
        share = self.rng.choice([0.1, 0.3, 0.6, 1])

        def mix(generated: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
            kept = {key: each for key, each in generated.items() if self.rng.random() < share}
            return kept if share == 1 else known | kept

        in_path = {key: valid[key] for key in case.path_parameters or {}}
        rest = {key: each for key, each in valid.items() if key not in in_path and key != "file"}
        case.path_parameters = mix(case.path_parameters or {}, in_path)
        if case.method == "GET":
            case.query = mix(case.query or {}, rest)
        elif isinstance(case.body, dict):
            file = {"file": case.body["file"]} if "file" in case.body else {}
            case.body = self.safe_values.apply_to(mix(case.body, rest) | file)
        elif isinstance(
            case.body, str | bytes
        ):  # raw text could parse as an object with unsafe values
            case.body = [repr(case.body)]

    def _send(self, name: str, case: Any) -> None:
        response = case.call(headers=self.headers, allow_redirects=False, timeout=120)
        self.statuses[status := response.status_code] += 1
        asked = ascii((case.path_parameters, case.query, case.body))[:600]
        if status < 300:
            self.succeeded.add(name)
        if status >= 500 and response.json()["error"]["code"] not in MODEL_FAILURES:
            self._fail(name, f"status {status}", f"{response.text} {asked}")
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                cause = " ".join(failure.message.split())[:400]
                self._fail(name, failure.title, f"{cause} {asked}")

    def _fail(self, name: str, title: str, detail: str) -> None:
        if (name, title) not in self.failures:
            self.failures.add((name, title))
            print(f"{name}: {title}: {detail}", flush=True)


def fuzz(palace: Palace, folder: Path, url: str, options: argparse.Namespace) -> dict[str, Any]:
    from benchmarks.support.specimens import Specimens
    from memories.models import ModelRole
    from palace.operations.table import OPERATIONS

    fuzzer = Fuzzer(palace, safe_values := SafeValues(folder, url), options.seed)
    safe_values.require_covered(
        set().union(*(each.input().fields.keys() for each in OPERATIONS.values()))
    )
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    address = f"http://{palace.address}/api/v1/schema?format=json"
    schema = schemathesis.openapi.from_url(address, config=config, timeout=120)
    names = [name for name, each in OPERATIONS.items() if each.route]
    names = [name for name in names if re.search(options.only, name)]
    specimens = None
    for number, name in enumerate(names):
        if not specimens:
            (own := folder / str(number)).mkdir()
            specimens = Specimens(f"wing{number}", own, url)
        valid = specimens.request(name)
        print(name, end=" ", file=sys.stderr, flush=True)
        fuzzer.run(name, schema.find_operation_by_id(name), valid, options.examples)
        if OPERATIONS[name].writes:  # which may have used up the rows that the next one needs
            specimens = None
            ModelRole.objects.all().delete()
    return {
        "operations": len(names),
        "without a 2xx": sorted(set(names) - fuzzer.succeeded),
        "requests": fuzzer.statuses.total(),
        "statuses": dict(sorted(fuzzer.statuses.items())),
        "failures": len(fuzzer.failures),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=20, help="valid and invalid, of each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a pattern for the operations' names")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("PALACE_")]:
        del os.environ[name]
    # With no model of its own, the server has nothing to download.
    os.environ.update({f"PALACE_{kind}_MODEL": "none" for kind in ("EMBEDDING", "SPEECH")})
    os.environ.update(HF_HUB_OFFLINE="1", NO_PROXY="127.0.0.1")
    with workspace() as scratch, receiving() as url, Palace(scratch / "home") as palace:
        (folder := scratch / "files").mkdir()
        os.environ.update(palace.serve().env)
        os.chdir(scratch)  # for Hypothesis's own files
        startup.load_django()
        print(json.dumps(result := fuzz(palace, folder, url, options), indent=1))
    raise SystemExit(bool(result["failures"]))


if __name__ == "__main__":
    main()
