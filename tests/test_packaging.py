"""Palace as users install it: outside the checkout, and without the lock file."""

import os
import pwd
import shutil
import subprocess
import sys

import pytest
from django.conf import settings

from tests.settings import SCRATCH
from tests.support import CHECKOUT
from tests.support.helpers import git, write
from tests.support.running import Palace, assert_console_is_whole

pytestmark = [pytest.mark.packaging, pytest.mark.usefixtures("real_model")]

UV = os.environ.get("UV", "uv")
SYSTEM_PYTHON = "/usr/bin/python3"


def install(name, requirement, python=sys.executable):
    folder = SCRATCH / name
    subprocess.run([UV, "venv", "--quiet", "--python", python, folder], check=True, cwd=SCRATCH)
    command = [UV, "pip", "install", "--quiet", "--python", folder, requirement]
    subprocess.run(command, check=True, cwd=SCRATCH)
    return folder / "bin" / "palace"


@pytest.fixture(scope="module")
def wheel():
    subprocess.run([UV, "build", "--quiet", "--out-dir", SCRATCH / "dist", CHECKOUT], check=True)
    return next((SCRATCH / "dist").glob("*.whl"))


def assert_it_does_the_main_job(palace):
    write(
        palace.folder,
        {"shop/a.md": "Money back within thirty days.", "shop/b.md": "We ship by sea."},
    )
    assert "Searchable by words and meaning." in palace.run("mine", "shop")
    assert palace.json("search", "refund")["results"][0]["text"].startswith("Money back")
    assert_console_is_whole(palace.serve())
    palace.run("backup", "shop.zip")
    palace.run("stop")
    palace.env["PALACE_HOME"] = str(palace.folder / "restored")
    palace.run("restore", "shop.zip")
    assert palace.json("search", "refund")["results"][0]["text"].startswith("Money back")
    palace.run("stop")
    assert palace.processes() == []


@pytest.mark.slow
def test_from_a_git_url():
    clone = SCRATCH / "clone"
    names = git(CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    files = {name: (CHECKOUT / name).read_bytes() for name in names if (CHECKOUT / name).exists()}
    git(write(clone, files), "init")
    git(clone, "add", ".")
    git(clone, "commit", "-m", "snapshot")
    with Palace(install("from-git", f"git+{clone.as_uri()}")) as palace:
        assert_it_does_the_main_job(palace)


def has_python_for_everyone():
    supported = "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))"
    return shutil.which(SYSTEM_PYTHON) and not subprocess.call([SYSTEM_PYTHON, "-c", supported])


def test_from_a_wheel_as_an_ordinary_user(wheel, real_model):
    if os.geteuid() != 0 or not has_python_for_everyone():
        with Palace(install("from-wheel", wheel)) as palace:
            assert_it_does_the_main_job(palace)
        return
    user = pwd.getpwnam("nobody")
    command = install("for-nobody", wheel, SYSTEM_PYTHON)

    with Palace(command, user=user.pw_uid, group=user.pw_gid, extra_groups=[]) as palace:
        os.chown(palace.folder, user.pw_uid, user.pw_gid)
        for part in ("names", real_model.relative_to(settings.PALACE_CACHE)):
            shutil.copytree(settings.PALACE_CACHE / part, palace.folder / "cache" / part)
        palace.env |= {"HOME": str(palace.folder), "PALACE_CACHE": str(palace.folder / "cache")}
        # The user cannot write beside the sources, and would compile them for every command.
        palace.env["PYTHONPYCACHEPREFIX"] = str(palace.folder / "bytecode")
        del palace.env["PALACE_HOME"]
        palace.home = palace.folder / ".palace"
        write(palace.folder, {"shop/locked.md": "Not for them."})
        (palace.folder / "shop/locked.md").chmod(0o600)

        assert "locked.md: Permission denied" in palace.attempt("mine", "shop").stdout
        assert_it_does_the_main_job(palace)
        assert palace.home.stat().st_mode & 0o777 == 0o700
