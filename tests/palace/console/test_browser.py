"""`palace demo` in a real Chromium. The tests share one demo, and each changes different data."""

import re
import signal
import subprocess
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import pgettext
from playwright.sync_api import expect, sync_playwright

from tests.support.running import Palace, program

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu-compositing",  # an emulated graphics card draws ordinary pages slowly
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
MARKUP = '<img src=x onerror="alert(1)"><a href="/x">Zed</a>'
PHONE = {"width": 375, "height": 740}
FITS = "document.documentElement.scrollWidth <= innerWidth"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)


@pytest.fixture(scope="module")
def demo(browser):
    """Run the demo and yield a logged-in browser's options. Check that Ctrl-C leaves nothing."""
    with Palace(is_new=True) as own:
        process = own.start("demo", "--print-link", stderr=subprocess.DEVNULL)
        link = process.stdout.readline().strip()
        started = psutil.Process(process.pid).children(recursive=True)
        home = Path(started[0].environ()["PALACE_HOME"])
        try:
            page = browser.new_page()
            page.goto(link)
            yield {
                "base_url": f"http://{urlsplit(link).netloc}",
                "storage_state": page.context.storage_state(),
            }
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(120)
        assert not psutil.wait_procs(started, timeout=30)[1]
        assert not home.exists()
        assert not own.home.exists()


@pytest.fixture
def visit(browser, demo):
    """Opens a page. Any error, dialog or request to another host fails the test."""
    faults, pages = [], []
    own = (f"{demo['base_url']}/", "blob:", "data:")

    def visit(path="", **options):
        pages.append(page := browser.new_page(**demo | options))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(f"/admin/{path}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(params=[pytest.param("en", marks=pytest.mark.slow), "zh-hans"])
def language(request):
    """The test's own `_` gives this language, so that it can name what is on the page."""
    with translation.override(request.param):
        yield request.param


@pytest.fixture
def person(visit, language):
    """Opens a page as somebody who reads English at a desk, or Chinese on a phone."""
    return visit if language == "en" else partial(visit, locale="zh-CN", viewport=PHONE)


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).first.click()


def fill(page, label, words):
    page.get_by_label(_(label), exact=True).fill(words)


def send(page, report):
    """Send an action's form, which must fit the screen, and expect its report."""
    assert page.evaluate(FITS)
    page.locator("[name=apply]").click()
    expect(page.locator("#main")).to_contain_text(report)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def search(page, words):
    page.goto("/admin/browse/")
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("query="))
    return page.locator("a.words")


def test_only_a_link_logs_in(visit):
    expect(visit(storage_state=None).locator("body")).to_contain_text("palace console")
    expect(visit().locator("#content")).to_contain_text("Never deploy the shop on a Friday.")


def test_the_search_box_recalls_in_both_languages(visit):
    page = visit()
    expect(search(page, "who drives the tractor at harvest?").first).to_contain_text("Bo will")
    search(page, "带妈妈去哪里看桂花").filter(has_text="去杭州看桂花").click()
    expect(page.locator(".chosen")).to_contain_text("Ana")
    expect(page.locator(".around").last).to_contain_text("火车票")


def test_a_correction_is_previewed_compared_and_rolled_back(visit):
    page = visit()
    search(page, "pickers and the tractor").filter(has_text="Six pickers").click()
    press(page, "It is wrong")
    expect(page.locator(".note")).to_contain_text("The harvest needs beds for six people.")
    words = page.get_by_label("The right words")
    words.fill(words.input_value().replace("Six", "Eight"))
    send(page, "Agents now recall the new words.")

    follow(page, "Compare revisions")
    expect(page.locator("del")).to_have_text("Six")
    expect(page.locator("ins")).to_have_text("Eight")
    page.get_by_role("link", name="Roll back to this").last.click()
    press(page, "Roll back")
    expect(page.locator(".chosen > .words")).to_contain_text("Six pickers")


def test_a_note_is_added_from_any_page_told_and_then_replaced(person, language):
    wing, page = f"cellar-{language}", person("calendar/")
    follow(page, _("Add a note"))
    fill(page, "Note", "The cider rests in oak.")
    page.get_by_label(_("Wing"), exact=True).focus()
    expect(page.locator("datalist option", has_text="orchard")).to_be_attached()
    fill(page, "Wing", wing)
    send(page, _("The note is saved in %s.") % wing)
    expect(page.locator(".calendar")).to_be_visible()

    page.goto(f"/admin/?wing={wing}")
    page.locator("#told .memory", has_text="rests in oak").locator(".text-link").click()
    press(page, _("It is out of date"))
    fill(page, "Or write a new note", "The cider rests in steel.")
    send(page, _("Agents now recall the newer memory in its place."))
    expect(page.locator(".chosen .note")).to_contain_text("rests in steel")


def test_a_line_that_agents_are_told_is_edited_rescoped_and_dropped(person, language):
    old = {"en": "Never use pip in this project.", "zh-hans": "Always use uv."}[language]
    new, page = f"Never install anything by hand ({language}).", person("?wing=shop")
    line = page.locator("#told .memory", has_text=new)
    follow(page.locator("#told .memory", has_text=old), _("Edit"))
    fill(page, "The new words", new)
    send(page, _("Agents are now told the new words."))
    expect(page.locator("#told")).not_to_contain_text(old)

    follow(line, _("Use in all wings"))
    send(page, _("“%(text)s” now holds in all wings.") % {"text": new})
    expect(line).to_contain_text(_("Holds in all wings"))
    follow(line, pgettext("rules", "Drop"))
    send(page, new)
    expect(page.locator("#told")).not_to_contain_text(new)


def test_a_session_shows_its_episodes_and_why_it_was_handed_each_memory(person):
    page = person()
    expect(page.locator("#hosts")).to_contain_text("Claude Code")
    page.locator("#sessions a", has_text="her refund").click()
    expect(page.get_by_role("navigation", name=_("Episodes"))).to_contain_text("shipping.py")
    opening, first, *_others = page.locator(".handover").all()
    expect(opening).to_contain_text(re.compile(f"{_('Your rules')}.*on a Friday", re.S))
    # The answer is handed over once: with the prompt, unless the briefing has had it.
    assert sum("within five days" in each.text_content() for each in (opening, first)) == 1
    expect(first).to_contain_text("The refund flow now works")
    first.get_by_text(_("What matched")).first.click()
    expect(first.locator("progress").first).to_be_visible()
    assert page.evaluate(FITS)


def test_only_the_ticked_memories_move(person, language):
    page = person("browse/?wing=orchard&origin=" + ("user" if language == "en" else "assistant"))
    turns = page.locator(".item", has_text=re.compile("irrigation|valve"))
    turns.first.get_by_role("checkbox").check()
    turns.last.get_by_role("checkbox").check()
    press(page, _("Move"))
    expect(page.locator(".affected li")).to_have_count(2)
    fill(page, "To the room", language)
    send(page, f"orchard / {language}")
    follow(page, language)
    expect(page.locator(".item")).to_have_count(2)


def test_a_volume_is_made_by_searching_and_put_in_order(person, language):
    page = person("diary/volume/add/")
    fill(page, "Title", f"Pears ({language})")
    fill(page, "Wing", "orchard")
    for words in ("Shorten the new shoots", "Clean the pruning saw"):
        fill(page, "Search your memories", words)
        page.locator(".offered label", has_text=words).click()
    press(page.locator(".picked .pick").last, _("Move up"))
    send(page, _("The volume is saved."))
    page.goto("/admin/volumes/")
    page.get_by_text(f"Pears ({language})").click()
    expect(page.locator(".line .words")).to_contain_text(["pruning saw", "new shoots"])


def test_a_new_version_of_a_corrected_file_is_reviewed_side_by_side(person, language, tmp_path):
    def upload(text):
        file.write_text(f"The {language} hives stand behind the barn. {text}")
        page.goto("/admin/memories/source/add/")
        page.get_by_label(_("Files"), exact=True).set_input_files(file)
        fill(page, "Wing", f"bees-{language}")
        page.get_by_label(_("Replace the file of the same name")).check()
        send(page, file.name)

    def open_passage():
        page.goto(f"/admin/browse/?wing=bees-{language}")
        page.locator("a.words").click()  # which fails if there are two

    page, file = person(), tmp_path / "蜂箱.md"
    upload("There are six.")
    open_passage()
    press(page, _("It is wrong"))
    fill(page, "The right words", f"The {language} hives stand behind the mill. There are six.")
    send(page, "behind the mill")
    upload("There are nine.")

    page.goto("/admin/review/")
    expect(page.locator("#repeats del")).to_contain_text(["mill", "six"])
    expect(page.locator("#repeats ins")).to_contain_text(["barn", "nine"])
    press(page, _("Use the new words"))
    send(page, _("The new words have replaced your correction."))
    expect(page).to_have_url(re.compile("/review/$"))
    open_passage()
    with page.expect_download() as download:
        follow(page, _("Download"))
    assert download.value.path().read_bytes() == file.read_bytes()


@pytest.mark.parametrize(
    ("queue", "shown", "button", "report"),
    [
        ("changed", "35", "Undo the change", "change is undone"),
        ("conflicts", "Valence", "Choose which is right", "conflict is settled"),
        ("suggestions", "pump quotes", "Yes, remind me", "reminder is confirmed"),
    ],
)
def test_a_decision_in_review_returns_to_the_queue(visit, queue, shown, button, report):
    page = visit("review/")
    press(page.locator(f"#{queue} .item", has_text=shown), button)
    send(page, report)
    expect(page.locator("#stale")).to_contain_text("booked by 12 August")
    expect(page.locator(f"#{queue}")).to_have_count(0)


def test_a_reminders_error_is_beside_its_field_and_a_double_click_adds_one(person, language):
    page = person("contacts/task/add/")
    fill(page, "Message", f"Count the crates ({language}).")
    fill(page, "When", "2090-05-01T10:00")
    page.get_by_text(_("More options")).click()
    fill(page, "Expires", "2090-04-01T10:00")
    send(page, _("It must expire after it is due."))
    expect(page.locator(".field:has([name=expires_at]) .error")).to_be_visible()

    fill(page, "Expires", "")
    page.locator("[name=apply]").dblclick(delay=40)
    expect(page.locator("#main")).to_contain_text("2090-05-01 10:00")
    page.goto("/admin/contacts/task/")
    expect(page.locator("#result_list tr", has_text=f"crates ({language})")).to_have_count(1)


def test_the_lab_says_in_words_what_counted(person):
    page = person("lab/?query=who+drives+the+tractor")
    expect(page.locator(".signals").first).to_contain_text(_("It is close in meaning"))
    assert page.evaluate(FITS)


def test_maintenance_exports_one_wing(visit):
    page = visit("maintenance/")
    page.get_by_label("Wing").first.select_option("shop")
    with page.expect_download() as download:
        press(page, "Download")
    lines = download.value.path().read_text()
    assert ("Stripe" in lines, "tractor" in lines) == (True, False)


def test_the_entity_graph_shows_names_as_text_and_leads_to_evidence(visit):
    page = visit("knowledge/fact/add/")
    fill(page, "Wing", "shop")
    for name, value in {"subject": MARKUP, "predicate": "buys", "object": "cider"}.items():
        page.locator(f"#content [name={name}]").fill(value)
    page.locator("[name=apply]").click()
    expect(page.locator("#result_list")).to_contain_text(MARKUP)

    page.goto("/admin/graph/?start=cider")
    expect(page.locator("#graph")).to_contain_text(MARKUP[:20])
    expect(page.locator("#graph .link title")).to_contain_text(MARKUP)
    expect(page.locator("#graph a a, #graph img")).to_have_count(0)
    page.locator("#graph .link path").click()
    expect(page.locator(".chosen")).to_contain_text("buys cider")


def test_the_room_graph_starts_from_a_clicked_dot(visit):
    page = visit("graph/?of=rooms")
    expect(page.locator("#graph")).to_contain_text("yield sets prices")
    page.locator("#graph .dot circle").first.click()
    expect(page.get_by_label("Start from")).to_have_value("trees")


@pytest.mark.parametrize("of", ["", pytest.param("rooms", marks=pytest.mark.slow)])
def test_both_graphs_are_drawn_in_3d(visit, of):
    page = visit(f"graph/?of={of}")
    page.get_by_label("View").select_option("3D")
    press(page, "Show")
    dot = page.locator("#graph .dot circle").first
    expect(page.locator("#graph .dot").first).to_have_attribute("transform", re.compile("scale"))
    before, canvas = dot.bounding_box(), page.locator("#graph")
    canvas.drag_to(canvas, source_position={"x": 9, "y": 9}, target_position={"x": 200, "y": 9})
    assert dot.bounding_box()["width"] != before["width"]  # it has come nearer, or gone further


def test_every_page_fits_a_dark_phone(visit, language):
    page = visit(viewport=PHONE, color_scheme="dark", locale=language)
    links = page.locator("#nav-sidebar-apps a").evaluate_all("all => all.map(a => a.href)")
    assert len(links) > 10
    for link in links:
        page.goto(link)
        assert page.title().removesuffix(" · Palace").isascii() == (language == "en"), link
        assert page.evaluate(FITS), link
        expect(page.locator("html")).to_have_class(re.compile("dark"))


def test_the_keyboard_skips_the_sidebar(visit):
    page = visit("browse/")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("searchbox")).to_be_focused()
