import gc
import shutil

import pytest
from django.contrib import admin
from django.contrib.contenttypes.models import ContentType
from django.core.cache import cache
from hypothesis import settings as hypothesis_settings
from rest_framework.test import APIClient

from memories import disk
from memories.callers import COMMAND_LINE
from memories.indexing import vectors
from memories.providers.endpoints.embedding import RemoteEmbedder
from memories.providers.local import model_cache
from palace import tokens
from palace.console.login import new_link
from palace.context.identity import identity_file
from palace.database.embedded import EmbeddedDatabase
from palace.local.home import Home
from tests.support.commands import Commands
from tests.support.furnished import furnish
from tests.support.helpers import call
from tests.support.model_server import ModelServer
from tests.support.running import Palace, copy_empty_database

admin.autodiscover()  # tests list the console's pages before any request has loaded the URLs
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files that start processes go first, so that no long one is left to run alone at the end."""
    slow = {
        item.path
        for item in items
        if {"palace", "machine"} & set(item.fixturenames)
        or getattr(item.module, "Palace", None) is Palace
    }
    items.sort(key=lambda item: item.path not in slow)


def pytest_collection_finish():
    gc.freeze()  # or the collector would go through every imported module, again and again
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """pytest-django's hook before it creates the test database, as a copy of this one."""
    copy_empty_database(Home.current().path)
    database = EmbeddedDatabase(Home.current())
    database.ensure_running()
    yield
    database.stop()


@pytest.fixture(scope="session", autouse=True)
def _find_each_centre_once():
    """Every test makes its vector space anew, and the real model takes a while for the centre."""
    find_centre, known = vectors.find_centre, {}

    def remembering(embedder):
        if isinstance(embedder, RemoteEmbedder):
            return find_centre(embedder)
        if embedder.fingerprint not in known:
            known[embedder.fingerprint] = find_centre(embedder)
        return known[embedder.fingerprint]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vectors, "find_centre", remembering)
        yield


@pytest.fixture(autouse=True)
def _clear_cache():
    cache.clear()


@pytest.fixture(autouse=True)
def _delete_stored_files():
    """A test's rollback does not reach files."""
    yield
    identity_file().unlink(missing_ok=True)
    for folder in ("originals", "excluded-sessions", "excluded-turns", "heard"):
        shutil.rmtree(Home.current().path / folder, ignore_errors=True)


@pytest.fixture
def own_folders(settings, tmp_path, monkeypatch):
    """Give the test its own hosts' settings and backup folder, which no rollback would reset."""
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    settings.PALACE_BACKUP_FOLDER = tmp_path / "backups"
    yield
    ContentType.objects.clear_cache()


@pytest.fixture
def furnished(db, own_folders):
    furnish()


@pytest.fixture(scope="session")
def real_model():
    """The default embedder's folder. The first run on a machine downloads it."""
    from django.conf import settings

    return model_cache.obtain(settings.PALACE_EMBEDDING_MODEL)


@pytest.fixture
def client_as(db):
    def client_as(role, *wings, persona=""):
        name = f"{role}{''.join(wings)}{persona}"
        made = tokens.create_token(
            caller=COMMAND_LINE, name=name, role=role, wings=wings, persona=persona
        )
        return APIClient(headers={"Authorization": f"Bearer {made.token}"})

    return client_as


@pytest.fixture
def owner(client_as):
    return client_as("owner")


@pytest.fixture
def console(client, db):
    client.get(new_link())
    return client


@pytest.fixture
def palace():
    """The real command, on a home of its own."""
    with Palace() as palace:
        yield palace


@pytest.fixture
def commands(db, settings, monkeypatch, tmp_path):
    """The real command line in this process, on the test's database and with no model."""
    settings.PALACE_EMBEDDING_MODEL = "none"
    monkeypatch.chdir(tmp_path)
    return Commands()


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def give(db, model_server):
    """Gives roles a model at `model_server`."""

    def give(*roles, **terms):
        for role in roles:
            call(
                "set_model_role",
                role=role,
                **{"endpoint": model_server.url, "model": "stand-in"} | terms,
            )

    return give


@pytest.fixture
def full_disk(monkeypatch):
    """Make every disk count as full. Call the fixture to make room again."""
    usual = disk.FULL_BELOW_BYTES
    monkeypatch.setattr(disk, "FULL_BELOW_BYTES", float("inf"))
    return lambda: monkeypatch.setattr(disk, "FULL_BELOW_BYTES", usual)
