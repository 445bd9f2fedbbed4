"""Installing and running MemPalace for comparison, in its own environment and HOME."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

from benchmarks.support import stdio

REQUIREMENTS = ["mempalace==3.11.0", "tokenizers<1"]
MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_FILES = (
    "onnx/model.onnx config.json tokenizer.json tokenizer_config.json special_tokens_map.json"
    " vocab.txt"
)


class MemPalace:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.env = {
            "PATH": os.defpath,
            "HOME": str(home),
            "ANONYMIZED_TELEMETRY": "False",
            "ORT_DISABLE_TELEMETRY": "1",
        }

    def install(self) -> None:
        uv, venv = os.environ.get("UV", "uv"), str(self.home / "venv")
        subprocess.run([uv, "venv", "--quiet", venv], check=True)
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", venv]
        subprocess.run([*install, *REQUIREMENTS], check=True, cwd=self.home)
        # Put the model where Chroma looks for it, so that Chroma need not download it.
        models = self.home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
        models.mkdir(parents=True)
        for name in MODEL_FILES.split():
            shutil.copyfile(hf_hub_download(MODEL, name), models / Path(name).name)

    def run(self, *arguments: str) -> None:
        command = [*self.command("mempalace"), *arguments]
        subprocess.run(command, env=self.env, cwd=self.home, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Run MemPalace's MCP server over stdio, for `tool` to call."""
        with stdio.connect(self.command("mempalace-mcp"), self.env, self.home) as self._server:
            yield

    def tool(self, name: str, **arguments: Any) -> Any:
        return json.loads(self._server.tool(f"mempalace_{name}", **arguments))

    def command(self, program: str) -> list[str]:
        return [str(self.home / "venv/bin" / program), "--palace", str(self.home / "palace")]
