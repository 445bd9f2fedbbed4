"""Fit the sentence classifier's weights, and report how well they do on examples left out.

python -m benchmarks.fit_sentences    # for the embedder that PALACE_EMBEDDING_MODEL names

benchmarks/sentences/README.md describes the examples.
"""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count, groupby, product
from pathlib import Path
from typing import Any

import django
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.support import network
from memories.indexing.centre import centred, find_centre
from memories.sentences import classifier, find, pairs
from memories.sentences.classifier import KINDS, LASTING, Floats, Label, SentenceKind, sigmoid
from memories.sentences.pairs import Said
from memories.text.storable import digest
from memories.text.terms import terms_of

EXAMPLES = Path(__file__).with_name("sentences")
# The other files favour hard cases, but people most often use the plain wordings.
PLAIN_WEIGHT = 3
# Half of the subjects' examples last, which is far more than in a real conversation.
TALK_WEIGHT, SUBJECTS_WEIGHT = 2, 0.25
# In the examples a lasting statement stands alone more often than it does in real messages.
TRUST_IN_PLACE = 0.35
# A real assistant also says "Understood" to what is meant only for now.
TRUST_IN_REPLY = 0.7
FOLDS, NETWORKS = 4, 6
USUAL_EXAMPLES = 4000  # a kind with fewer examples would be neglected, so they count for more
SUBJECTS_STRENGTH = 3
NO_SUBJECT, NO_SUBJECT_WEIGHT = (SentenceKind.CHATTER, SentenceKind.ROUTINE), 0.15
STEP = 1 / 32  # the words' weights are rounded to this, which makes their file a third as large
# Neighbouring examples share a subject, so they are left out together.
BLOCK = 100
NEIGHBOURS = 25
RARE = 8  # a term in no more examples than this
RIDGE, LEARNT_SHARE = 0.003, 0.6


@dataclass(frozen=True, eq=False)
class Example:
    exchange: int  # the same for the sentences of one message and its reply
    weight: float
    kind: SentenceKind | None  # None if it is only known whether it changes something
    flags: str
    text: str
    later_request: str = ""
    earlier_statement: str = ""
    subjects: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def is_reply(self) -> bool:
        return "r" in self.flags


Labels = dict[Example, Label]


def read_examples() -> Iterator[Example]:
    """A blank line ends an exchange in a file of conversations. Elsewhere a line stands alone."""
    numbers = count()
    for file in sorted(EXAMPLES.glob("*.tsv")):
        is_talk = file.name.startswith("talk-")
        weight = TALK_WEIGHT if is_talk else PLAIN_WEIGHT if file.stem == "more-plain" else 1
        for exchange in file.read_text("utf-8").split("\n\n" if is_talk else "\n"):
            number = next(numbers)
            for kind, *rest in (line.split("\t") for line in exchange.splitlines() if line):
                yield Example(number, weight, SentenceKind(kind), *rest)


def read_subjects() -> Iterator[Example]:
    for file in sorted(EXAMPLES.glob("subjects/*.tsv")):
        for line in file.read_text("utf-8").splitlines():
            kind, flags, text, subjects = line.split("\t")
            names = tuple(subjects.split(","))
            yield Example(-1, SUBJECTS_WEIGHT, SentenceKind(kind), flags, text, subjects=names)


def read_changes() -> list[list[Example]]:
    """Return statements, each with its replacement, an addition, and a change to something else."""
    files = sorted(EXAMPLES.glob("changes/*.tsv"))
    lines = (line.split("\t") for file in files for line in file.read_text("utf-8").splitlines())
    return [
        [Example(-1, 1, None, flag, text) for flag, text in zip("-c-c", line, strict=True)]
        for line in lines
    ]


def group_exchanges(examples: list[Example]) -> list[list[Example]]:
    return [list(group) for _, group in groupby(examples, key=lambda each: each.exchange)]


def digest_of_examples() -> str:
    return digest(*(file.read_text("utf-8") for file in sorted(EXAMPLES.rglob("*.tsv"))))


def answers_of(examples: list[Example]) -> tuple[Floats, Floats]:
    """Return each example's right outputs, and how much each counts. An unknown one counts 0."""
    answers = [[*(x.kind == k for k in KINDS), *(f in x.flags for f in "eca")] for x in examples]
    # Only the subjects' examples have the flag `a`, so there they count in full. They give `e` to
    # any rule that would make sense everywhere, and not only to one that says so.
    known = [
        [
            *(each.kind is not None for _ in KINDS),
            each.kind in LASTING and not (each.subjects and each.kind == SentenceKind.RULE),
            each.kind in (*LASTING, SentenceKind.MILESTONE, None),
            (each.kind in LASTING and bool(each.subjects)) / SUBJECTS_WEIGHT,
        ]
        for each in examples
    ]
    sizes = Counter(each.kind for each in examples)
    counts = [x.weight * max(USUAL_EXAMPLES / sizes[x.kind], 1) ** 0.5 for x in examples]
    return np.array(answers, float), np.array(known) * np.c_[counts]


def predict_left_out(words: Any, vectors: Floats, examples: list[Example]) -> list[list[Label]]:
    """Label each example by a fit that did not see it: by its words, and with its vector too."""
    folds = np.arange(len(examples)) // BLOCK % FOLDS
    answers, counts = answers_of(examples)
    logits = np.zeros((2, *answers.shape))
    for out in (folds == fold for fold in range(FOLDS)):
        layers = network.train(words[~out], vectors[~out], answers[~out], counts[~out])
        logits[:, out] = [network.predict(layers, words[out], vectors[out] * x) for x in (0, 1)]
    logits[:, [not each.is_reply for each in examples], classifier.ONLY_IN_REPLIES] = -np.inf
    return [list(map(Label, each)) for each in logits]


def fit_bearing(prompts: Floats, statements: Floats) -> Floats:
    """Return the matrix between a prompt's and a statement's vector, each with a 1 appended.

    It blends their cosine with the directions in which the two are correlated, as canonical
    correlation analysis finds them.
    """
    means = prompts.mean(axis=0), statements.mean(axis=0)
    left, right, same = prompts - means[0], statements - means[1], np.eye(prompts.shape[1])
    inverses = [np.linalg.inv(np.cov(each.T) + RIDGE * same) for each in (left, right)]
    learnt = inverses[0] @ left.T @ right @ inverses[1]
    learnt += learnt.T
    learnt *= np.std(left @ right[::10].T) / np.std(left @ learnt @ right[::10].T)
    blend = (1 - LEARNT_SHARE) * same + LEARNT_SHARE * learnt
    centre_left, centre_right = (np.vstack([same, -mean]) for mean in means)
    return centre_left @ blend @ centre_right.T


def report_bearing(prompts: Floats, statements: Floats) -> None:
    is_left_out = np.arange(len(prompts)) // BLOCK % FOLDS == 0
    turn = fit_bearing(prompts[~is_left_out], statements[~is_left_out])
    prompts, statements = prompts[is_left_out], statements[is_left_out]
    turned = prompts @ turn[:-1, :-1] + turn[-1, :-1]
    for name, asked in {"cosine": prompts, "bearing": turned}.items():
        scores = asked @ statements.T
        ranks = (scores > scores.diagonal()[:, None]).sum(axis=1)
        print(f"{name}: {np.mean(ranks < 10):.0%} among the first 10 of {len(ranks)} statements")


def fit_subjects(examples: list[Example], vectors: Floats) -> tuple[Floats, Floats]:
    """An example counts once for each of its subjects. Small talk has the first, which is none."""
    lessons = [
        (row, s, len(x.subjects) ** -0.5) for row, x in enumerate(examples) for s in x.subjects
    ]
    is_idle = [each.kind in NO_SUBJECT and not each.subjects for each in examples]
    lessons += [(row, "", NO_SUBJECT_WEIGHT) for row, idle in enumerate(is_idle) if idle]
    rows, subjects, counts = map(list, zip(*lessons, strict=True))
    model = LogisticRegression(C=SUBJECTS_STRENGTH, tol=1e-3)
    model.fit(vectors[rows], subjects, sample_weight=counts)
    return model.coef_.T, model.intercept_


def fit_support(examples: list[Example], labels: Labels) -> Floats:
    """Learn what a sentence's place, and a reply such as "Understood", say about its lasting."""
    rows, answers = [], []
    for exchange in group_exchanges(examples):
        replies = [labels[each].chance(SentenceKind.ACK) for each in exchange if each.is_reply]
        if replies and (said := [each for each in exchange if not each.is_reply]):
            chances = [labels[each].chance(*LASTING) for each in said]
            places = find.support_features(chances, replies[0] * (replies[0] >= find.SEEMS))
            rows += [[find.log_odds(x), *place] for x, place in zip(chances, places, strict=True)]
            answers += [each.kind in LASTING for each in said]
    model = LogisticRegression().fit(rows, answers)
    own, *others = model.coef_[0]
    support = np.append(others, model.intercept_) / own
    support[:2] *= TRUST_IN_REPLY
    support[2:] *= TRUST_IN_PLACE
    chances = sigmoid(np.c_[rows, np.ones(len(rows))] @ [1, *support])
    report(
        "with context, lasting, in conversations", np.array(answers), chances >= classifier.CERTAIN
    )
    return support


def measure_rarity(examples: list[Example]) -> dict[str, float]:
    counts = Counter(term for each in examples for term in set(terms_of(each.text)))
    scale = np.log(len(examples) / RARE)
    return {
        t: (np.log(len(examples) / n) / scale) ** 3 for t, n in sorted(counts.items()) if n > RARE
    }


def fit_replacement(
    examples: list[Example],
    labels: Labels,
    vector_of: Callable[[str], Floats],
    rarity: dict[str, float],
) -> Floats:
    """The wrong pairs are the statements just before, which are often about the same subject."""
    stating = (*LASTING, SentenceKind.MILESTONE)
    recent: deque[Said] = deque(maxlen=NEIGHBOURS)
    rows, answers = [], []
    for exchange in group_exchanges(examples):
        stated = [each for each in exchange if each.kind in stating]
        change = max((labels[x].change * labels[x].chance(*stating) for x in stated), default=0)
        replaced = {each.earlier_statement for each in stated} - {""}
        texts = [" ".join(x.text for x in exchange if x.is_reply == side) for side in (False, True)]
        around = [vector_of(text) for text in texts if text]
        said = [Said(each.text, [vector_of(each.text), *around], texts, change) for each in stated]
        unseen = [Said(t, [vector_of(t)]) for t in replaced - {each.text for each in recent}]
        for earlier, later in product([*recent, *unseen], said[:1]):
            rows.append(pairs.pair_features(earlier, later, rarity))
            answers.append(
                any(text in " ".join([earlier.text, *earlier.context]) for text in replaced)
            )
        recent.extend(said)
    model = LogisticRegression(C=100, max_iter=1000).fit(rows, answers)
    report("replacement (not left out)", np.array(answers), model.predict(rows))
    return np.append(model.coef_[0], model.intercept_)


def report_changes(
    changes: list[list[Example]], labels: Labels, vector_of: Callable[[str], Floats]
) -> None:
    """Tell how often each kind of later statement gets the first one marked as earlier."""

    def said(each: Example) -> Said:
        change = labels[each].change * labels[each].chance(*LASTING, SentenceKind.MILESTONE)
        return Said(each.text, [vector_of(each.text)], change=change)

    chances = [[pairs.replacement_chance(said(x), said(y)) for y in rest] for x, *rest in changes]
    shares = np.mean(np.array(chances) >= pairs.REPLACES, axis=0)
    for name, share in zip(("a replacement", "an addition", "another change"), shares, strict=True):
        print(f"marked as earlier by {name}: {share:.0%}")


def report(name: str, truth: Any, found: Any) -> None:
    right = (truth & found).sum()
    print(f"{name}: precision {right / found.sum():.0%}, recall {right / truth.sum():.0%}")


def report_labels(name: str, examples: list[Example], labels: list[Label]) -> None:
    lasts = np.array([each.kind in LASTING for each in examples])
    is_certain = np.array([label.chance(*LASTING) >= classifier.CERTAIN for label in labels])
    replied = {each.exchange for each in examples if each.is_reply}
    in_talk = np.array([each.exchange in replied and not each.is_reply for each in examples])
    report(f"{name}, lasting", lasts, is_certain)
    report(f"{name}, lasting, in conversations", lasts[in_talk], is_certain[in_talk])
    is_rule = np.array([each.kind == SentenceKind.RULE for each in examples])
    report(f"{name}, rule", is_rule, np.array([x.kind == SentenceKind.RULE for x in labels]))
    for flag, chance in {"e": "everywhere", "c": "change"}.items():
        found = np.array([getattr(label, chance) >= 0.5 for label in labels])
        truth = np.array([flag in each.flags for each in examples])
        report(f"{name}, {chance}", truth[lasts], found[lasts])


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "palace.settings"
    django.setup()
    from django.conf import settings

    from benchmarks.support.vector_cache import CachedEmbedder
    from memories.providers.local import model_cache
    from memories.providers.local.runtime import LocalEmbedder

    examples, changes = list(read_examples()), read_changes()
    everything = [*examples, *chain(*changes), *read_subjects()]
    texts = [t for x in everything for t in (x.text, x.later_request, x.earlier_statement) if t]
    for exchange in group_exchanges(examples):
        texts += (
            " ".join(x.text for x in exchange if x.is_reply == side) for side in (False, True)
        )
    texts = list(filter(None, dict.fromkeys(texts)))
    model = LocalEmbedder(model_cache.obtain(settings.PALACE_EMBEDDING_MODEL))
    embedder, centre = CachedEmbedder(model, texts), find_centre(model)

    @cache
    def vector_of(text: str) -> Floats:
        return centred(embedder.embed_passages([text])[0][0], centre)

    counter = CountVectorizer(analyzer=classifier.features_of, min_df=2, dtype=np.float64)
    lengths = np.sqrt([[len(classifier.features_of(each.text))] for each in everything])
    words = counter.fit_transform([each.text for each in everything]).multiply(1 / lengths).tocsr()
    vectors = np.array([vector_of(each.text) for each in everything])
    marked = np.c_[vectors, np.full(len(vectors), classifier.HAS_VECTOR)]
    by_words, labels = predict_left_out(words, marked, everything)
    report_labels("words", examples, by_words[: len(examples)])
    report_labels("words and vector", examples, labels[: len(examples)])

    borne = [each for each in examples if each.later_request]
    prompts = np.array([vector_of(each.later_request) for each in borne])
    statements = np.array([vector_of(each.text) for each in borne])
    report_bearing(prompts, statements)

    rarity, labelled = measure_rarity(examples), dict(zip(everything, labels, strict=True))
    fitted = {
        "support": fit_support(examples, labelled),
        "bearing": fit_bearing(prompts, statements),
        "rarity": np.array(list(rarity.values())),
        "replacement": fit_replacement(examples, labelled, vector_of, rarity),
    }
    fitted["subjects"], fitted["subjects_bias"] = fit_subjects(everything, vectors)
    lessons = words, marked, *answers_of(everything)
    fitted |= network.average([network.train(*lessons, seed) for seed in range(NETWORKS)])
    stored: dict[str, Any] = {name: array.astype(np.float32) for name, array in fitted.items()}
    stored["words"] = (np.round(fitted["words"] / STEP) * STEP).astype(np.float16)
    for name, lines in {
        "features": counter.get_feature_names_out(),
        "common_terms": rarity,
    }.items():
        stored[name] = np.frombuffer("\n".join(lines).encode(), np.uint8)
    stored |= {"model": model.name, "examples": digest_of_examples()}
    np.savez_compressed(classifier.WEIGHTS, **stored)
    report_changes(changes, labelled, vector_of)


if __name__ == "__main__":
    main()
