"""Average-linkage clustering of groups that are known only by their mean vector and size.

The mean of all cosines between two groups is the dot product of their mean vectors. A family can
therefore take part as one row, however many members it has, and a run costs only as much as its
new drawers.
"""

import numpy as np
from numpy.typing import NDArray

from memories.providers.base import Vectors

# The mean of a few drawers says little about their wing. With this many, half of it is subtracted.
HALF_TRUST_COUNT = 30
LEAST_MEMBERS = 3
LOOSEST, STRICTEST = 0.07, 0.42


def same_topic_from(count: int) -> float:
    """Return the mean similarity from which two groups in a wing of this size are one topic.

    Among twenty notes "bread" is a topic. Among a thousand it is "feeding the starter".
    """
    return float(np.clip(0.13 * np.log(count / 22), LOOSEST, STRICTEST))


def subtract_wing_mean(means: Vectors, wing_mean: Vectors, count: int) -> Vectors:
    """Remove from the vectors what all of a wing's `count` drawers have in common.

    Dot products between unrelated drawers are then about 0, whatever the embedding model and
    whatever the wing is about.
    """
    trust = count / (count + HALF_TRUST_COUNT)
    spread = 1 - (2 * trust - trust**2) * float(wing_mean @ wing_mean)
    return ((means - trust * wing_mean) / max(spread, 0.05) ** 0.5).astype(np.float32)


def agglomerate(
    means: Vectors,
    sizes: NDArray[np.int64],
    is_curated: NDArray[np.bool_],
    is_family: NDArray[np.bool_],
    threshold: float,
) -> list[list[int]]:
    """Return clusters of row numbers, by joining nearest neighbours down to `threshold`.

    A curated family takes in drawers, but is never joined to another family.
    """
    similarity = means @ means.T
    # Rounding can make the matrix asymmetric, and the chain of neighbours could then loop for ever.
    similarity = np.maximum(similarity, similarity.T)
    np.fill_diagonal(similarity, -np.inf)
    similarity[np.ix_(is_curated, is_family)] = similarity[np.ix_(is_family, is_curated)] = -np.inf
    groups = {row: [row] for row in range(len(means))}
    weights, waiting = sizes.astype(np.float32), set(groups)
    chain: list[int] = []
    while waiting:
        chain = chain or [min(waiting)]
        row = chain[-1]
        nearest = int(similarity[row].argmax())
        if similarity[row, nearest] < threshold:  # no later join can bring anything nearer
            waiting.remove(chain.pop())
        elif len(chain) > 1 and similarity[row, chain[-2]] >= similarity[row, nearest]:
            other, chain = chain[-2], chain[:-2]
            share = weights[row] / (weights[row] + weights[other])
            joined = share * similarity[row] + (1 - share) * similarity[other]
            similarity[row] = similarity[:, row] = joined
            similarity[other] = similarity[:, other] = -np.inf
            weights[row] += weights[other]
            groups[row] += groups.pop(other)
            waiting.remove(other)
        else:
            chain.append(nearest)
    return list(groups.values())


def settle(
    clusters: list[list[int]],
    means: Vectors,
    sizes: NDArray[np.int64],
    loose: int,
    threshold: float,
) -> list[list[int]]:
    """Move each of the first `loose` rows to the cluster that it is nearest to, if it is near.

    Joining is greedy, so a drawer can follow one chance neighbour into the wrong cluster.
    """
    large = [each for each in clusters if sizes[each].sum() >= LEAST_MEMBERS]
    if not large:
        return clusters
    weights = np.zeros((len(large), len(means)), np.float32)
    for number, rows in enumerate(large):
        weights[number, rows] = sizes[rows]
    own = weights[:, :loose]  # a drawer is compared with the others, and not with itself
    sums = weights @ means @ means[:loose].T - own * (means[:loose] ** 2).sum(axis=1)
    similarity = sums / (weights.sum(axis=1, keepdims=True) - own)
    moved = {int(row) for row in np.flatnonzero(similarity.max(axis=0) >= threshold)}
    nearest = similarity.argmax(axis=0)
    settled = [[row for row in each if row not in moved] for each in clusters]
    places = [clusters.index(each) for each in large]
    for row in sorted(moved):
        settled[places[nearest[row]]].append(row)
    return list(filter(None, settled))
