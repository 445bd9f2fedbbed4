"""The real hosts: their pinned versions, and how each is pointed at a stand-in for its model.

`python -m tests.support.real_hosts NAME...` installs hosts ahead of the tests that need them.
"""

import json
import subprocess
import sys
from dataclasses import dataclass, field

from filelock import FileLock
from platformdirs import user_cache_path

from tests.support.scripted_model import Call

CACHE = user_cache_path("palace-test-hosts")
URL = "MODEL_URL"  # stands for the stand-in's address, in the variables and files below


@dataclass(frozen=True)
class RealHost:
    name: str
    package: str
    command: str  # the prompt follows it
    resume: str  # likewise, to go on with the last session
    tool: str  # how the model must name Palace's tools
    shell: tuple[str, str]  # the tool that runs a command, and its argument
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    shows_notices: bool = True  # even when it runs a single prompt
    node: str = ""  # a version from conda-forge, if the host needs a newer one than 20

    def use_tool(self, name, **arguments):
        call = Call(self.tool.format(name), arguments, "mcp__palace" if self is CODEX else "")
        return Call("tool_call", {"id": call.name, "args": arguments}) if self is OPENCLAW else call

    def run_command(self, command):
        tool, argument = self.shell
        described = {} if self in (CODEX, OPENCLAW) else {"description": "A command"}
        return Call(tool, {argument: command, **described})

    def install(self):
        """Install the host unless that was done before. Return the folders for its PATH."""
        folder = CACHE / self.package.replace("/", "-")
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "installed").exists():
                npm = ["npm", "install", "--prefix", folder, "--no-audit", self.package]
                if self.node:
                    where = ["-p", folder / "node"]
                    conda = ["-qy", *where, "-c", "conda-forge", f"nodejs={self.node}"]
                    subprocess.run(["micromamba", "create", *conda], check=True)
                    npm = ["micromamba", "run", *where, *npm]
                subprocess.run(npm, check=True)
                (folder / "installed").touch()
        return [folder / "node_modules/.bin", folder / "node/bin"]


CLAUDE_CODE = RealHost(
    "claude-code",
    "@anthropic-ai/claude-code@2.1.358",
    command="claude --output-format stream-json --verbose -p",
    resume="claude --output-format stream-json --verbose --continue -p",
    tool="mcp__palace__{}",
    shell=("Bash", "command"),
    variables={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    files={".claude/settings.json": '{"permissions": {"allow": ["Bash"]}}\n'},
)
CODEX = RealHost(
    "codex",
    "@openai/codex@0.177.3",
    command="codex exec --dangerously-bypass-hook-trust",
    resume="codex exec resume --dangerously-bypass-hook-trust --last",
    tool="{}",
    shell=("exec_command", "cmd"),
    shows_notices=False,
    variables={"MODEL_KEY": "none"},
    files={
        ".codex/config.toml": f"""\
model = "gpt-5.5"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
wire_api = "responses"
env_key = "MODEL_KEY"
"""
    },
)
GEMINI = RealHost(
    "gemini",
    "@google/gemini-cli@0.72.0",
    command="gemini -m gemini-2.5-flash --allowed-tools run_shell_command -p",
    resume="gemini -m gemini-2.5-flash --allowed-tools run_shell_command --resume latest -p",
    tool="mcp_palace_{}",
    shell=("run_shell_command", "command"),
    variables={
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "none",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    },
    files={
        ".gemini/settings.json": """\
{
  // Gemini CLI allows comments.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}
}
"""
    },
)
COPILOT = RealHost(
    "copilot",
    "@github/copilot@1.0.102",
    command="copilot --allow-tool shell --allow-tool palace -p",
    resume="copilot --allow-tool shell --allow-tool palace --continue -p",
    tool="palace-{}",
    shell=("bash", "command"),
    variables={
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_PROVIDER_TYPE": "openai",
        "COPILOT_MODEL": "m",
        "COPILOT_OFFLINE": "true",
    },
)
OPENCODE = RealHost(
    "opencode",
    "opencode-ai@1.19.5",
    command="opencode run",
    resume="opencode run --continue",
    tool="palace_{}",
    shell=("bash", "command"),
    shows_notices=False,
    variables={
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "npm_config_offline": "true",  # or it would try for a minute to fetch its plugins' types
    },
    files={
        ".config/opencode/opencode.json": json.dumps(
            {
                "$schema": "https://opencode.ai/config.json",  # or OpenCode would add it
                "model": "scripted/m",
                "provider": {
                    "scripted": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": f"{URL}/v1", "apiKey": "none"},
                        "models": {"m": {}},
                    }
                },
            }
        )
    },
)
OPENCLAW = RealHost(
    "openclaw",
    "openclaw@2026.9.6",
    command="openclaw agent --local --session-id first --message",
    resume="openclaw agent --local --session-id first --message",
    tool="memory_{}",
    shell=("exec", "command"),
    shows_notices=False,
    node="24",
    files={
        ".openclaw/openclaw.json": json.dumps(
            {
                "agents": {"defaults": {"model": {"primary": "scripted/m"}}},
                "models": {
                    "providers": {
                        "scripted": {
                            "baseUrl": f"{URL}/v1",
                            "apiKey": "none",
                            "api": "openai-completions",
                            "models": [{"id": "m", "name": "m", "contextWindow": 200_000}],
                        }
                    }
                },
            }
        )
    },
)
REAL_HOSTS = {each.name: each for each in (CLAUDE_CODE, CODEX, GEMINI, COPILOT, OPENCODE, OPENCLAW)}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        REAL_HOSTS[name].install()
