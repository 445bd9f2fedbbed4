"""Running Palace: `palace serve`, `stop`, `console`, `password`, `service` and `demo`."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import webbrowser
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from memories.errors import Unavailable
from palace import startup
from palace.cli.help import CommandGroup
from palace.cli.options import DryRun
from palace.cli.output import say, show
from palace.local.config import Config
from palace.local.home import Home, write_private
from palace.local.server import find_web_server

# The demo takes only these of the owner's settings. They do no harm, and save a download.
DEMO_SETTINGS = (
    "PALACE_CACHE",
    "PALACE_MODEL_MIRROR",
    "PALACE_EMBEDDING_MODEL",
    "PALACE_TIME_ZONE",
)

PrintLink = Annotated[
    bool, typer.Option("--print-link", help="Print the link, and do not open a browser.")
]

service = CommandGroup("Keep Palace running in the background, also after a reboot.")


class ServerPart(StrEnum):
    WEB = "web"
    WORKERS = "workers"


def serve(
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The port to listen on: 8319 by default, or 0 for any free one."
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on.")
    ] = "127.0.0.1",
    only: Annotated[
        ServerPart | None,
        typer.Option(
            metavar="PART",
            help="Run only one part, when several machines share PALACE_DATABASE_URL.",
        ),
    ] = None,
) -> None:
    """Run Palace's server until you press Ctrl-C.

    The server has the console and the API, and does the background work, such as sending
    reminders. A connected agent starts it when needed, and most commands work without it.
    """
    from palace.server import lifecycle

    home = Home.current().create()
    port = Config(home).port if port is None else port
    lifecycle.serve(home, host, port, only=only)


def stop() -> None:
    """Stop the server, the database and all background work. Nothing is lost."""
    from palace.server import lifecycle

    home = Home.current()
    say(
        f"Stopped the palace in {home.path}."
        if lifecycle.stop(home)
        else f"Nothing was running in {home.path}."
    )


def console(print_link: PrintLink = False) -> None:
    """Open Palace in your browser, logged in.

    The link that logs you in works only once. The server must be running: see `palace serve`.
    """
    startup.prepare()
    from palace.console.login import new_link

    home = Home.current()
    config, server = Config(home), find_web_server(home)
    url = config.public_url or (server and server.url)
    link = (url or f"http://127.0.0.1:{config.port}") + new_link()
    if not url:
        say("The server is not running. Start it with `palace serve`, then open this link.")
    if print_link or not url or not webbrowser.open(link):
        show(link)


def password() -> None:
    """Set a password for the console.

    You can then log in as `owner` without a link from `palace console`. An empty password removes
    the one that is set.
    """
    startup.prepare()
    from palace.console import login

    if sys.stdin.isatty():
        chosen = typer.prompt(
            "New password", "", hide_input=True, confirmation_prompt=True, show_default=False
        )
    else:
        chosen = sys.stdin.readline().rstrip("\r\n")
    login.set_password(chosen)
    show(f"Log in as `{login.OWNER}`." if chosen else "No password works now, only links.")


@service.command("install")
def install_service(
    start: Annotated[bool, typer.Option(help="Also enable the service, and start it now.")] = True,
    dry_run: DryRun = False,
) -> None:
    """Have the system run `palace serve` whenever you are logged in.

    This writes a systemd user unit on Linux, and a launchd agent on macOS.
    """
    from palace.hosts.install.hosts import Connection, list_settings_only_in_environment
    from palace.hosts.install.service import for_this_system, run_commands

    home = Home.current()
    unit = for_this_system(home)
    text = unit.text(Connection().program)
    if dry_run:
        say(f"Would write {unit.file}:")
        show(text)
        return
    home.create()
    if start and unit.file.exists():
        run_commands(unit.stop_commands)
    unit.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(unit.file, text)
    show(f"Wrote {unit.file}.")
    if names := list_settings_only_in_environment():
        say(
            f"The service will not see {', '.join(names)} from this shell. Move what it needs to "
            f"{home.settings_file}."
        )
    failure = run_commands(unit.start_commands) if start else ""
    if failure or not start:
        cause = f" ({failure})" if failure else ""
        say(f"The service is not enabled yet{cause}. To enable it, log in as yourself and run:")
        say("\n".join(f"  {shlex.join(command)}" for command in unit.start_commands))
    say(unit.advice)


@service.command("uninstall")
def uninstall_service() -> None:
    """Stop the service and remove it. What Palace remembers stays."""
    from palace.hosts.install.service import for_this_system, run_commands

    unit = for_this_system(Home.current())
    if not unit.file.exists():
        say("This home has no service.")
        return
    if failure := run_commands(unit.stop_commands):
        say(f"The service could not be stopped: {failure}")
    unit.file.unlink(missing_ok=True)
    show(f"Removed {unit.file}.")


def demo(print_link: PrintLink = False) -> None:
    """Look around a small made-up memory in your browser.

    Your own memory is not touched, and the demo is thrown away when you press Ctrl-C.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # so that each one cleans up
    with tempfile.TemporaryDirectory(prefix="palace-demo-", dir="/tmp") as folder:
        Path(folder).chmod(0o711)  # under root, the database's user must pass through
        home = Home(Path(folder, "home").resolve())
        env = _build_demo_environment(home)
        try:
            with suppress(KeyboardInterrupt):
                _serve_demo(home, env, print_link)
        finally:
            subprocess.run(
                _python_command("palace", "stop"),
                env=env,
                capture_output=True,
                start_new_session=True,  # out of reach of a second Ctrl-C
                check=False,
            )


def _build_demo_environment(home: Home) -> dict[str, str]:
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PALACE_") or name in DEMO_SETTINGS
    }
    if (owners_home := Home.current()).settings_file.exists():
        config = Config(owners_home)
        env |= {name: value for name in DEMO_SETTINGS if (value := config.get(name))}
    return env | {"PALACE_HOME": str(home.path)}


def _serve_demo(home: Home, env: dict[str, str], print_link: bool) -> None:
    say("Furnishing a fictional palace. Your own is not touched.")
    if subprocess.run(_python_command("palace.demo"), env=env, check=False).returncode:
        raise Unavailable("The demo could not be set up. The cause is shown above.")
    server = subprocess.Popen(_python_command("palace", "serve", "--port", "0"), env=env)
    while not find_web_server(home):
        if server.poll() is not None:
            raise Unavailable("The demo's server did not start. The cause is shown above.")
        time.sleep(0.1)
    link = subprocess.check_output(
        _python_command("palace", "console", "--print-link"), env=env, text=True
    ).strip()
    if print_link or not webbrowser.open(link):
        show(link)
        sys.stdout.flush()
    server.wait()


def _python_command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]
