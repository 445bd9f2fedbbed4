"""Reading the console's pages as a person sees them."""

import html
import re

_UNSEEN = re.compile(
    r"<(script|style|pre|code)\b.*?</\1>|<span[^>]*material-symbols.*?</span>", re.S
)
_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_JARGON = re.compile(
    r"(?i:\b(?:drawers?|famil(?:y|ies)|contact|entit(?:y|ies)|predicates?|narratives?)\b)"
    r"|(?<![\w/-])[a-z]+_[a-z_]+\b(?!/)|\b[A-Z]\w+Error\b|:\d\d\.\d{6}|\[&?'|\{'|Done: "
)


def seen_in(reply):
    return " ".join(html.unescape(_TAG.sub(" ", _UNSEEN.sub(" ", reply.text))).split())


def hidden_in(reply):
    """Return what a page's form sends back unseen, to tell what it showed."""
    names = r"opened-\w+|initial-\w+|form_key|previewed"
    inputs = re.findall(rf'<input type="hidden" name="({names})"(?: value="([^"]*)")?', reply.text)
    return {name: html.unescape(value) for name, value in inputs}


def jargon_in(reply):
    """Return the code's own words, names of fields, reprs and microseconds that a page shows."""
    return _JARGON.findall(seen_in(reply))
