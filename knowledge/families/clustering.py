"""Average-linkage clustering of groups that are known only by their mean vector and size.

The mean of all cosines between two groups is the product of their means. So a family takes part
as one row, however many members it has, and a run costs only what its new drawers do.
"""

import numpy as np
from numpy.typing import NDArray

from memories.providers.base import Vectors

# A few drawers say little about what is usual in their wing, so their mean counts for less.
USUAL_AFTER = 30


def centred(means: Vectors, usual: Vectors, count: int) -> Vectors:
    """Without what all of a wing's drawers share. Products are then about 0 between unrelated
    ones, whichever model made them and whatever the wing is about."""
    trust = count / (count + USUAL_AFTER)
    spread = 1 - (2 * trust - trust**2) * float(usual @ usual)
    return ((means - trust * usual) / max(spread, 0.05) ** 0.5).astype(np.float32)


def agglomerate(
    means: Vectors,
    sizes: NDArray[np.int64],
    apart: NDArray[np.bool_],
    is_family: NDArray[np.bool_],
    least: float,
) -> list[list[int]]:
    """The rows that belong together, by joining nearest neighbours while they are at least that
    alike. A row that is `apart` takes in drawers, and is joined to no other family."""
    likeness = means @ means.T
    likeness = np.maximum(
        likeness, likeness.T
    )  # rounding may differ, and a chain could then circle
    np.fill_diagonal(likeness, -np.inf)
    likeness[np.ix_(apart, is_family)] = likeness[np.ix_(is_family, apart)] = -np.inf
    groups = {row: [row] for row in range(len(means))}
    weights, waiting = sizes.astype(np.float32), set(groups)
    chain: list[int] = []
    while waiting:
        chain = chain or [min(waiting)]
        row = chain[-1]
        nearest = int(likeness[row].argmax())
        if likeness[row, nearest] < least:  # and no later join can bring anything nearer
            waiting.remove(chain.pop())
        elif len(chain) > 1 and likeness[row, chain[-2]] >= likeness[row, nearest]:
            other, chain = chain[-2], chain[:-2]
            share = weights[row] / (weights[row] + weights[other])
            joined = share * likeness[row] + (1 - share) * likeness[other]
            likeness[row] = likeness[:, row] = joined
            likeness[other] = likeness[:, other] = -np.inf
            weights[row] += weights[other]
            groups[row] += groups.pop(other)
            waiting.remove(other)
        else:
            chain.append(nearest)
    return list(groups.values())
