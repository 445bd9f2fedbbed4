"""What a model made of the user's words never ranks above those words."""

from memories.models import Evidence, Origin
from memories.recall.hits import Hit, best_first

JUST_BELOW = 0.99


def below_their_evidence(hits: list[Hit]) -> list[Hit]:
    """The words rise to its place, as whatever matched it they say too. The hits have been read."""
    made = {
        h.place.id: h for h in hits if h.drawer.generated_by and h.drawer.origin == Origin.INFERENCE
    }
    said = {h.place.id: h for h in hits if h.drawer.origin == Origin.USER}
    if not (made and said):
        return hits
    links = Evidence.objects.in_force().filter(drawer__in=made, cited__in=said)
    pairs = [
        (made[derived], said[cited]) for derived, cited in links.values_list("drawer", "cited")
    ]
    lifted = set()
    for inference, words in sorted(pairs, key=lambda pair: -pair[1].score):
        if inference.place.id not in lifted:  # a summary cites many, and lifts only the best
            lifted.add(inference.place.id)
            words.score = max(words.score, inference.score)
            inference.score = min(inference.score, JUST_BELOW * words.score)
    return best_first(hits)
