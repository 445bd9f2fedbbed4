"""Events that wait in the spool, were refused, or could not even be spooled."""

import json
import os
import resource
import shutil
import time
from uuid import uuid4

import pytest

from memories.models import Source
from palace.doctor.hooks import check_hooks
from palace.hosts.spooled import has_waiting, replay
from palace.local.home import Home
from palace.local.hook import spool
from tests.support.helpers import add, call, log_line, mine, saying, tell, texts, work, write
from tests.support.running import Palace, wait_for

pytestmark = pytest.mark.django_db

RULE = "We never deploy on Fridays."


@pytest.fixture
def home():
    yield (home := Home.current())
    shutil.rmtree(home.path / "spool", ignore_errors=True)
    shutil.rmtree(home.logs)
    home.create()


def put(home, text, **fields):
    usual = {"id": uuid4().hex, "event": "prompt", "host": "claude-code", "session": "session"}
    spool.add_event(home, usual | {"folder": "/home/ana/orchard", "text": text} | fields, mask=True)


def spooled(home):
    return sorted(event["text"] for _, event in spool.read_events(home))


def faults():
    return [finding for finding in check_hooks() if finding.is_fault]


def test_a_refused_event_is_a_fault_and_is_kept_until_it_can_be_stored(home, tmp_path):
    orchard = write(tmp_path / "orchard", {"palace.yaml": "wing: ["})
    put(home, RULE, folder=str(orchard))
    replay(home)
    (refused,) = spool.list_refused(home)
    refused = refused.rename(refused.with_name("1-spooled-in-1970.refused"))
    os.utime(refused, (0, time.time() - spool.RETRY_SECONDS - 1))
    replay(home)
    (orchard / "palace.yaml").unlink()
    replay(home)  # too soon for another try
    (fault,) = faults()
    assert (refused.name in fault.problem, spooled(home)) == (True, [RULE])

    fault.fix()
    assert (texts(), spooled(home), faults()) == ([RULE], [], [])


@pytest.mark.parametrize(
    ("erased", "left"),
    [
        ("drawer", ["Elsewhere.", "Later.", "New session.", RULE]),
        ("source", ["Elsewhere.", "New session.", RULE]),
        ("wing", ["Elsewhere.", RULE]),
    ],
)
def test_erasure_reaches_the_spool(
    home, tmp_path, django_capture_on_commit_callbacks, erased, left
):
    mine(write(tmp_path, {"s.jsonl": log_line("1", "user", RULE)}))
    put(home, RULE)
    put(home, "Later.")
    spool.mark_refused(home, spool.list_waiting(home)[-1], "No reason.")
    put(home, "New session.", session="new")
    put(home, "Elsewhere.", session="other", wing="shop")
    put(home, RULE, session="other", wing="shop")
    what = {
        "drawer": {"id": saying(RULE).uid},
        "source": {"id": Source.objects.get().uid},
        "wing": {"wing": "orchard"},
    }
    with django_capture_on_commit_callbacks(execute=True):
        call(f"erase_{erased}", **what[erased])
    assert spooled(home) == left


def test_erasing_a_group_wing_spares_the_sessions_private_events(
    home, django_capture_on_commit_callbacks
):
    add("A note.", wing="orchard")
    for is_group in (False, True):
        tell("prompt", "Stored.", is_group=is_group)
        put(home, "In the group." if is_group else "In private.", is_group=is_group)
    with django_capture_on_commit_callbacks(execute=True):
        call("erase_wing", wing="orchard-groups")
    assert spooled(home) == ["In private."]


def test_a_missed_session_stays_a_fault_until_there_is_room(home, tmp_path, full_disk):
    (log := tmp_path / "s.jsonl").write_text(log_line("1", "user", RULE))
    event = {"host": "claude-code", "session": "session", "folder": "/home/ana/orchard"}
    spool.note_missed_session(home, event | {"transcript": str(log)})
    replay(home)
    assert len(faults()) == 1

    full_disk()
    replay(home)
    work("mine")
    assert (texts(), faults()) == ([RULE], [])


def test_a_refused_missed_session_waits_like_any_refused_event(home, tmp_path):
    files = {"palace.yaml": "wing: [", "s.jsonl": log_line("1", "user", RULE)}
    orchard = write(tmp_path / "orchard", files)
    event = {"host": "claude-code", "session": "session", "folder": str(orchard)}
    spool.note_missed_session(home, event | {"transcript": str(orchard / "s.jsonl")})
    replay(home)
    assert not has_waiting(home)

    (orchard / "palace.yaml").unlink()
    (fault,) = faults()
    fault.fix()
    assert (texts(), faults()) == ([RULE], [])


class TestTheRealHook:
    @pytest.fixture
    def hook(self, home):
        """On the tests' own home, whose server seems to have been started a moment ago."""
        with Palace(home="unused") as palace:

            def hook(prompt, **fields):
                write(home.run, {"autostart": "started"})
                os.utime(home.run / "autostart")
                event = {"hook_event_name": "UserPromptSubmit", "session_id": "session"}
                event |= {"cwd": "/home/ana/orchard", "prompt": prompt} | fields
                arguments = ["hook", "--wing", "client", "--home", home.path]
                return json.loads(palace.run(*arguments, stdin=json.dumps(event)))

            hook.options = palace.options
            yield hook

    def test_spools_a_prompt_of_ten_megabytes(self, home, hook):
        line = f"The token {'ghp_' + 'a1B2' * 9} has no password: see https://example.org/key\n"
        count = 10 * 2**20 // len(line)
        assert "got no memories" in hook(line * count)["systemMessage"]
        (text,) = wait_for(lambda: spooled(home))
        assert (text.count("[masked token]"), "ghp_" in text) == (count, False)

    def test_spools_no_words_that_are_not_to_be_stored(self, home, hook):
        hook("Off the record.", palace={"capture": False})
        assert spooled(home) == [""]

    def test_spools_no_private_part(self, home, hook):
        hook("Pay <private>Ana 500</private> today.")
        assert spooled(home) == ["Pay [private] today."]

    def test_tells_the_user_of_a_full_disk_and_the_log_makes_up_for_it(self, home, hook, tmp_path):
        hook.options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        log = tmp_path / f"{os.urandom(120).hex()}.jsonl"  # too long for the name of one note
        output = hook(RULE, transcript_path=str(log))
        assert "Palace could not save this message." in output["systemMessage"]
        replay(home)
        assert (list((home.path / "spool").iterdir()), len(faults())) == ([], 1)

        log.write_text(log_line("1", "user", RULE))
        replay(home)
        work("mine")
        assert (texts(wing__name="client"), spool.list_missed_sessions(home), faults()) == (
            [RULE],
            [],
            [],
        )
