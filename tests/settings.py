"""Palace's settings on a throw-away home, so that no test can touch the developer's own."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

for name in list(os.environ):
    if name.startswith("PALACE_") and name not in ("PALACE_CACHE", "PALACE_MODEL_MIRROR"):
        del os.environ[name]

# Not pytest's tmp_path: under root, the database's user must be able to reach it.
SCRATCH = Path(tempfile.mkdtemp(prefix="palace-tests-", dir="/tmp")).resolve()
SCRATCH.chmod(0o755)
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
# pytest's own process gets here first, and its workers inherit the name.
SHARED = Path(os.environ.setdefault("TESTS_SHARED_FOLDER", str(SCRATCH)))
os.environ.update(
    PALACE_HOME=str(SCRATCH / "home"),
    PALACE_TIME_ZONE="UTC",
    PALACE_BACKUP_HOURS="0",  # tests of the schedule turn it on
    GIT_CONFIG_GLOBAL=os.devnull,
    CLAUDE_CONFIG_DIR=str(SCRATCH / "claude"),
    CODEX_HOME=str(SCRATCH / "codex"),
    GEMINI_CLI_HOME=str(SCRATCH / "gemini"),
    COPILOT_HOME=str(SCRATCH / "copilot"),
    XDG_DATA_HOME=str(SCRATCH / "data"),
    XDG_CONFIG_HOME=str(SCRATCH / "config"),
    OPENBLAS_NUM_THREADS="1",  # its idle threads spin, on cores that other tests need
)

from palace.settings import *  # noqa: E402, F403

DATABASES["default"]["TEST"] = {"TEMPLATE": "palace"}  # noqa: F405
WHITENOISE_AUTOREFRESH = True  # or each test client would first list every static file
