"""Turn blocks of examples on their side, so that one vector holds a feature of 512 examples."""

from tmcore import Array
from tmcore_tsetlin.fuzzy.layout import BLOCK
from tmcore_tsetlin.kernels.simd import load, store
from tmcore_tsetlin.kernels.words import entry, inline, prefetch, put, word_at


@inline
def _transpose_squares(columns: Array, start: int) -> None:
    """Transpose eight squares of 64 × 64 bits, one in each lane, by swapping ever smaller corners."""
    side, mask = 32, 0xFFFFFFFF
    while side:
        for pair in range(32):
            upper = start + 8 * (pair + (pair & -side))
            first, second = load(columns, upper, 8), load(columns, upper + 8 * side, 8)
            change = ((first >> side) ^ second) & mask
            store(columns, upper, first ^ (change << side))
            store(columns, upper + 8 * side, second ^ change)
        side >>= 1
        mask ^= mask << side


@entry
def transpose(rows: Array, order: Array, columns: Array) -> None:
    """Fill ``columns``, shaped (blocks, features, 8), from ``rows[order]``. The last row fills the last block."""
    words, width = columns.shape[1] // 64, rows.shape[1]
    for block in range(len(columns)):
        for first in range(0, words, 8):
            count, start = min(8, words - first), (block * words + first) * BLOCK
            for example in range(BLOCK):
                source = order[min(block * BLOCK + example, len(order) - 1)] * width + 8 * first
                prefetch(rows, source + 120)
                target = start + 8 * (example & 63) + (example >> 6)
                for word in range(count):
                    put(columns, target + word * BLOCK, word_at(rows, source + 8 * word))
            for word in range(count):
                _transpose_squares(columns, start + word * BLOCK)
