"""Choose the n-grams that say most about the labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from tmcore import Array, DataError

_GRAM_BUDGET = 4_000_000
"""Counting stops after this many n-grams, which bounds its time and memory on a large corpus."""
_TARGET_BINS = 5


def choose_grams(
    texts: Sequence[str], y: Array, grams_of: Callable[[str], set[str]], count: int
) -> list[str]:
    """The ``count`` n-grams whose presence has the highest chi-squared score, best first."""
    classes = _classes(y)
    seen: defaultdict[int, Counter[str]] = defaultdict(Counter)
    sizes: Counter[int] = Counter()
    spent = 0
    for row in np.random.default_rng(0).permutation(len(texts)):
        grams = grams_of(texts[row])
        seen[classes[row]].update(grams)
        sizes[classes[row]] += 1
        if (spent := spent + len(grams)) > _GRAM_BUDGET:
            break
    totals: Counter[str] = Counter()
    for counts in seen.values():
        totals.update(counts)
    rows = sizes.total()
    # What one text alone holds cannot generalise, and would copy that text into the model file.
    candidates = sorted(
        (gram for gram, n in totals.items() if 1 < n < rows), key=lambda gram: (len(gram), gram)
    )
    if not candidates:
        raise DataError("The texts have nothing in common that tells them apart. Give more of them.")
    index = {gram: position for position, gram in enumerate(candidates)}
    share = np.array([totals[gram] for gram in candidates]) / rows
    squares = np.zeros(len(candidates))
    for label, counts in seen.items():
        shared = [gram for gram in counts if gram in index]
        squares[[index[gram] for gram in shared]] += (
            np.square([counts[gram] for gram in shared]) / sizes[label]
        )
    scores = (squares - rows * share**2) / (share * (1 - share))
    return [candidates[position] for position in np.argsort(-scores.round(6), kind="stable")[:count]]


def _classes(y: Array) -> list[int]:
    """Class indices; for regression targets, their quantile bins."""
    y = np.asarray(y)
    if y.dtype.kind == "f" and len(np.unique(y)) > 2 * _TARGET_BINS:
        y = np.digitize(y, np.quantile(y, np.arange(1, _TARGET_BINS) / _TARGET_BINS))
    return list(np.unique(y, return_inverse=True)[1].tolist())
