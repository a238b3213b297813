"""Turn examples, each a string of bits, into literals, each a set of examples."""

from tmcore import Array
from tmcore_tsetlin.kernels.simd import load, top_bits
from tmcore_tsetlin.kernels.words import inline, item, put, word_at


@inline
def fill_literal_table(rows: Array, chosen: Array, scratch: Array, table: Array) -> None:
    """Set bit ``k`` of ``table[slot]`` if that slot's literal holds in ``rows[chosen[k]]``.

    ``table`` is int64, shaped (slots, words). ``scratch`` is 256 bytes.
    """
    slots, words = table.shape
    for first in range(0, len(chosen), 64):
        for slot in range(0, slots, 64):
            for k in range(min(64, len(chosen) - first)):
                features = word_at(rows, item(chosen, first + k) * rows.shape[1] + (slot >> 4))
                for byte in range(4):
                    put(scratch, byte * 64 + k, features >> 8 * byte)
            for byte in range(4):
                lanes = load(scratch, byte * 64, 64)
                for bit in range(7, -1, -1):
                    at = (slot + 8 * byte + bit) * words + (first >> 6)
                    put(table, at, top_bits(lanes))
                    put(table, at + 32 * words, ~top_bits(lanes))
                    lanes = lanes + lanes
