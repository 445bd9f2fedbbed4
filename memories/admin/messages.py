"""What the console says in place of the messages that operations have for programs."""

from typing import Any

from django.utils.translation import gettext_lazy as _

# A few words that identify an operation's message, and what the owner reads instead. They are
# grouped by the field that they belong beside, where the message does not name it itself.
BY_FIELD: dict[str, dict[str, Any]] = {
    "name": {
        "A token is already named": _("That name is taken. Choose another."),
        "If they are the same, merge them": _(
            "Another person or thing has one of these names. If they are the same, merge them."
        ),
    },
    "role": {
        "An owner token may do everything": _(
            "An owner token may do everything. To limit it, choose another role."
        ),
    },
    "into": {
        "Change the sharing of one of them first": _(
            "A private wing cannot be merged into a shared one."
        ),
        "has no entity called": _("No person or thing in this wing has that name."),
    },
    "valid_to": {
        "It must be later than `valid_from`": _("It must end after it starts."),
    },
    "at": {
        "If it never held, retract it": _(
            "It cannot end before it starts. If it was never true, mark it as wrong."
        ),
        "The change cannot have been at": _(
            "Choose a day after the earlier fact began, and before either ended."
        ),
    },
    "minutes": {
        "Give either `until` or `minutes`": _("Give either the minutes or a time."),
    },
    "end": {
        "A tunnel must lead to another room": _("A tunnel must lead to another room."),
    },
    "path": {
        "does not exist. Check the path": _("There is no such folder."),
    },
    "url": {
        "so the channel was not added.": _(
            "The test failed, so the channel was not added. %(rest)s"
        ),
    },
    "": {
        "The drawer says this already": _("It says this already. Change the words."),
        "are of different worlds or personas": _("The two belong to different worlds or personas."),
        "Evidence does not cross": _("That memory belongs to another world or persona."),
        "is an assessment. Retract it": _(
            "An outcome cannot be reworded. Forget it, and say again what happened."
        ),
        "is a prediction, which cannot be changed": _(
            "A prediction cannot be changed once it is made."
        ),
        "has copies of these turns": _("That wing has these turns already. Choose another."),
        "A hypothesis stays with its predictions": _(
            "A hypothesis stays in the wing of its predictions."
        ),
        "was in a wing now erased": _("It was then in a wing that has since been erased."),
        "Nothing leaves the private wing": _("Nothing leaves a private wing. Choose another wing."),
        "Every project reads the shared wing": _(
            "Every project reads a shared wing, so its rules hold everywhere."
        ),
        "cannot supersede itself": _("A memory cannot replace itself. Choose a newer one."),
        "Name an active drawer": _("That memory is no longer in use. Choose another."),
        "Cite an active drawer": _("That memory is no longer in use. Choose another."),
        "does not hold yet": _("That memory does not hold yet. Choose another."),
        "rests on a drawer that it would supersede": _(
            "That memory was derived from this one. Choose another."
        ),
        "No drawer has the id": _("That was changed or erased since you opened the page."),
        "is not up for review": _("That was settled or erased already."),
        "is decided, or one of its drawers has changed": _("That was settled or erased already."),
        "Somebody changed it": _("It has changed since you opened it. Check it, and try again."),
        "and cannot be changed. Create a new one": _("That reminder has ended. Add a new one."),
        "Name something to change": _("Nothing was changed, as the form is the same as before."),
        "is not a date. Use": _("Enter a valid date."),
        "holds a control character": _(
            "A name cannot hold a tab, a line break or another control character."
        ),
        "Another wing is named": _("Another wing has this name. Merge the two instead."),
        "No wing is named": _("No wing has that name."),
        "No room is named": _("No room has that name."),
        "has drawers there": _("No room has that name."),
        "so it cannot have taken its place": _(
            "The second began before the first, so it cannot have replaced it."
        ),
        "is not a drawer or family of this wing": _(
            "Choose memories and topics from the volume's own wing."
        ),
        "but not all of them": _("Tick some of the memories, but not all."),
        "Cite a drawer that shows the outcome": _(
            "Choose a memory other than the commitment itself."
        ),
        "Cite what the user or a tool said since": _(
            "Choose something that you or a tool said after the prediction, or write a note."
        ),
        "Cite the user's own words": _("Choose something that you said, or write a note."),
        "outside the scope of": _("That memory is in a wing that this one may not read."),
        "This case was predicted already": _(
            "This case was predicted already. Describe a new one."
        ),
        "Give this, or one of": _("Say where to pick up, or fill in another part."),
        "so there is nothing to write from": _(
            "No memory is about that, so there is nothing to write from."
        ),
        "Name the wing to read": _("Choose the wing to read."),
        "has its own scope": _("Leave the wing empty for this."),
        "is not a date or time that Palace can read": _("Enter a date and a time."),
        "Use a year from": _("That year is too far away."),
        "which has passed": _("That time has passed. Choose a later one."),
        "That time has passed": _("That time has passed. Choose a later one."),
        "Give a time later than": _("It must expire after it is due."),
        "The task expires before then": _("The reminder expires before then. Edit it first."),
        "Use this only with the recurrence": _(
            "This is only for a reminder that repeats by the lunar calendar."
        ),
        "Give the lunar month and day": _("Give the lunar month and day, such as 08-15."),
        "Give a time of day as": _("Enter a time of day."),
        "Several policies fit": _("Several policies fit. Choose one."),
        "is not for the wing": _("That policy is not for this wing. Choose another."),
        "allows only": _("The policy does not allow this kind."),
        "has tasks. Turn it off instead": _("The policy has reminders. Turn it off instead."),
        "has no callback URL to send a test to": _(
            "This policy has no callback URL. Send a test from a channel's page instead."
        ),
        "has a new time. Edit it": _("The reminder has a new time. Edit it to get it sooner."),
        "has failed. Snooze it": _("No sending has failed. Snooze it to get it once more."),
        "That time is within quiet hours": _("That time is within quiet hours. Choose another."),
        "Add `greeting`, or empty": _("Allow greetings, or leave the daily greeting empty."),
        "Choose one of the policy's": _("Choose one of the policy's wings."),
        "Give a whole URL": _("Give a whole URL, such as https://host.example/palace."),
        "Use HTTPS": _("Use HTTPS. Plain HTTP is only for this machine."),
        "Leave the password out": _("Leave the password out of the URL."),
        "or one Apprise URL": _(
            "Give “desktop”, or one Apprise URL such as ntfy://my-secret-topic."
        ),
        "has this URL already": _("Another channel has this URL already."),
        "already exists": _("That name is taken. Choose another."),
        "Cannot connect:": _("Cannot connect: %(rest)s"),
        "The service reported a failure": _("The service reported a failure."),
        "found no desktop to show it on": _("There is no desktop to show it on."),
        "Left for the next session": _("It was left for your next session with an agent."),
        "Give an address such as": _("Give an address such as http://127.0.0.1:11434/v1."),
        "The address may hold no password": _(
            "The address may hold no password or key. Name the key's variable below."
        ),
        "Give the variable's name in capitals": _(
            "Give the variable's name in capitals, such as OPENAI_API_KEY, and not the key."
        ),
        "Only the embedding roles have this setting": _(
            "Only an embedding model has this setting."
        ),
        "cannot be reached:": _("The model cannot be reached: %(rest)s"),
        "gave no answer in time": _("There was no answer in time."),
        "Set one with `palace model set": _(
            "No model is set for this. Add one under Settings first."
        ),
        "Nothing can read pictures": _("To read pictures, add a vision model under Settings."),
        "Nothing can transcribe sound": _(
            "To transcribe sound, add a speech recognition model under Settings."
        ),
        "See the server's log": _(
            "Something went wrong inside Palace. The server's log has the details."
        ),
        "is relative. Give the whole path": _("Give the folder's whole path."),
        "is a file. Watch its folder": _("That is a file. Give its folder."),
        "suggests that it holds secrets": _(
            "Its name suggests that it holds secrets, so Palace does not store it."
        ),
        "It is empty": _("It has no text in it."),
        "It has no text in it": _("It has no text in it."),
        "or chat export that Palace reads": _(
            "It is not a document, picture, recording or chat export that Palace reads."
        ),
        "It is encrypted": _("It is encrypted, or in an old format. Save a copy with no password."),
        "is damaged": _("It is damaged, or is not in the format that its name says."),
        "Split it.": _("It is too large. Split it into smaller files."),
        "Both are kept, this one as": _("The wing has another file of this name. Both are kept."),
        "so none was replaced": _("The wing has several files of this name, so none was replaced."),
        "It was read as a chat export": _("It was read as a chat export."),
        "Searched by words only": _(
            "The search compared words only, as no embedding model is ready."
        ),
        "Searched without the rerank": _(
            "The search went without the model that checks the best results."
        ),
        "The older backups that Palace took": _(
            "Palace's own older backups are deleted within some days. Backups and exports that "
            "you made, and the files that Palace read, are left as they are. The database's "
            "folder may keep traces until it reuses the space."
        ),
    },
}
