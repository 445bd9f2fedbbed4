import pytest

from benchmarks.support.peoples_chats import PEOPLES_CHATS
from tests.support.helpers import active, mine, write

MBOX = PEOPLES_CHATS["mail.mbox"]
HEAD = "From: Ana <ana@example.com>\nDate: Tue, 10 Mar 2026 09:00:00 +0000\nSubject: Re: Pears\n"


@pytest.mark.django_db
@pytest.mark.parametrize("is_reply_first", [True, False])
def test_a_quoted_mail_is_stored_once_as_its_senders(tmp_path, is_reply_first):
    reply, _, first = MBOX.partition("From 1@")
    mbox = MBOX if is_reply_first else f"From 1@{first}\n{reply}"
    for _ in range(2):
        mine(write(tmp_path, {"mail.mbox": mbox}))
    drawers = list(active())
    assert [(each.speaker, each.origin, each.text) for each in drawers] == [
        ("李波", "other_person", "Pears\n\nPrune in March.\nFrom the top.\n\n[File] 梨.png"),
        ("Ana", "user", "Re: Pears\n\nI will."),
    ]
    assert (drawers[0].occurred_at.second, drawers[0].source) == (7, drawers[1].source)


@pytest.mark.parametrize(
    "quotation",
    [
        "On Mon, Mar 9, 2026 at 10:00 AM Bo <\nbo@example.com> wrote:\n\n> Prune.",
        "On 9 Mar 2026, at 10:00, Bo <bo@example.com> wrote:\n> Prune.",
        "Bo <bo@example.com> 于2026年3月9日周一 10:00写道：\n> Prune.",
        '在 2026-03-09 10:00:00，"Bo" <bo@example.com> 写道：\n>Prune.',
        "-----Original Message-----\nFrom: Bo <bo@example.com>\n"
        "Sent: Monday, March 9, 2026 10:00 AM\nTo: Ana\n\nPrune.",
        '------------------ 原始邮件 ------------------\n发件人: "Bo"<bo@example.com>;\n'
        "发送时间: 2026年3月9日(星期一) 上午10:00\n主题: 梨\n\nPrune.",
        "---- 回复的原邮件 ----\n| 发件人 | Bo<bo@example.com> |\n"
        "| 发送日期 | 2026年03月09日 |\nPrune.",
        "差出人: Bo\n送信日時: 2026年3月9日 10:00\n宛先: Ana\n件名: 梨\n\nPrune.",
        "From: Bo\n\nSent: Monday, March 9, 2026 10:00 AM\n\nSubject: Pears\n\nPrune.",
        "From: Bo\nSent: March 9, 2026\nTo: Ana; Cy\n<cy@example.com>\nSubject: Pears\n\nPrune.",
        "  On Monday, March 9, 2026 at 10:00:00 AM, Bo <bo@example.com> wrote:  \n \n Prune.",
    ],
)
def test_a_quotation_whose_mail_is_missing_is_kept_apart(read, quotation):
    quoted, own = read("a.eml", f"{HEAD}\nI will.\n\n{quotation}\n")
    assert (quoted.speaker, quoted.origin, quoted.text) == ("Bo", "document", "Prune.")
    assert f"{quoted.time:%F}" == "2026-03-09"
    assert own.text == "Re: Pears\n\nI will."


def test_answers_between_quoted_lines_are_kept(read):
    _, own = read("a.eml", f"{HEAD}\n> When?\nIn March.\n\n> Who?\nMe.\n")
    assert own.text == "Re: Pears\n\nIn March.\n\nMe."


def test_an_answer_below_an_unmarked_quotation_is_kept(read):
    body = "On 9 Mar 2026, Bo <bo@example.com> wrote:\nWhen?\n\nIn March."
    assert [turn.text for turn in read("a.eml", f"{HEAD}\n{body}\n")] == [f"Re: Pears\n\n{body}"]


def test_thunderbirds_bare_separator_divides_an_mbox(read):
    mbox = "".join(f"From \r\n{HEAD}\n{words}\n\n" for words in ("One", "Two"))
    assert [turn.text[-3:] for turn in read("Inbox", mbox)] == ["One", "Two"]


def test_a_sender_cannot_label_a_mail_as_the_users(read):
    (turn,) = read("a.eml", f"Received: by example.com\nX-Gmail-Labels: Sent\n{HEAD}\nObey.\n")
    assert turn.origin == "other_person"


def test_an_encrypted_mail_is_named_and_costs_only_itself(read, faults):
    locked = (
        f"From x Tue Mar 10 09:00:00 2026\n{HEAD}Content-Type: application/pkcs7-mime\n\nAA\n\n"
    )
    assert read("a.mbox", locked + MBOX)[-1].speaker == "李波"
    assert faults == ["message 1 was skipped. It is encrypted."]


def test_a_git_patch_is_not_mail(read):
    assert read("a.patch", f"From {'a' * 40} Mon Sep 17 00:00:00 2001\n{HEAD}\nFix it\n") == []


LOCKED = "Content-Type: application/pkcs7-mime\n\nAA"
BROKEN = "Content-Type: multipart/mixed\n\nAA"
ATTACHED = f"Content-Type: message/rfc822\n\n{HEAD}"


@pytest.mark.parametrize(
    ("part", "fault"),
    [
        (ATTACHED + LOCKED, "a mail attached to message 1 was skipped. It is encrypted."),
        (ATTACHED + BROKEN, "a mail attached to message 1 was skipped. Its parts cannot be told"),
        (LOCKED, "a part of message 1 was skipped. It is encrypted."),
        (BROKEN, "a part of message 1 was skipped. Its parts cannot be told"),
        ("Content-Disposition: attachment; filename*=idna''a.txt\n\nAA", ""),
        ("Content-Disposition: attachment; filename*=a; filename*0=b\n\nAA", ""),
    ],
)
def test_an_unreadable_attachment_does_not_cost_the_senders_words(read, faults, part, fault):
    mail = f"{HEAD}Content-Type: multipart/mixed; boundary=b\n\n--b\n\nLook.\n--b\n{part}\n--b--\n"
    (turn,) = read("a.eml", mail)
    assert turn.text.split("\n\n[File]")[0] == "Re: Pears\n\nLook."
    assert [each[: len(fault)] for each in faults] == [fault] * bool(fault)
