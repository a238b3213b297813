"""The filter bank, compiled. Responses are exact 16-bit integers, so quantiles come from counting.

A channel is laid out as one line with zeros round each row, so that a filter's tap is one long loop.
"""

import numpy as np

from tmcore import Array, kernel

_RADIUS = 3
_STRONGEST = 69 * 255
"""No filter's positive or negative weights add up to more than 69."""
_U = np.uint64  # unsigned indices spare numba's test for negative ones


@kernel
def learn_cuts(images: Array, filters: Array, planes: Array, cuts: Array) -> None:
    """Fill ``cuts``, shaped (channels, planes), with the quantiles of all the images together."""
    count, height, width, channels = images.shape
    padded, responses = _buffers(height, width, len(filters))
    counts, totals = (
        np.empty((len(filters), 2, _STRONGEST + 1), np.int32),
        np.empty((len(filters), 2), np.int64),
    )
    for channel in range(channels):
        counts[:], totals[:] = 0, 0
        for image in range(count):
            _respond(images[image], channel, filters, padded, responses)
            for k in range(len(filters)):
                _tally(responses[k], counts[k], totals[k])
        for k in range(len(filters)):
            _quantiles(counts[k], totals[k], planes, k, cuts[channel])


@kernel
def mark_planes(
    images: Array, filters: Array, planes: Array, cuts: Array, own_cuts: bool, pool: int, out: Array
) -> None:
    """Fill ``out``, whose words hold four planes each. With ``own_cuts``, ``cuts`` is only room to work."""
    count, height, width, channels = images.shape
    padded, responses = _buffers(height, width, len(filters))
    counts, totals = np.zeros((2, _STRONGEST + 1), np.int32), np.zeros(2, np.int64)
    words = np.empty((len(planes) // 4, responses.shape[1]), np.uint32)
    for image in range(count):
        for channel in range(channels):
            _respond(images[image], channel, filters, padded, responses)
            if own_cuts:
                for k in range(len(filters)):
                    _tally(responses[k], counts, totals)
                    _quantiles(counts, totals, planes, k, cuts[channel])
                    for value in responses[k]:
                        counts[_U(value < 0), _U(abs(value))] = 0
                    totals[:] = 0
            for word in range(len(words)):
                _compare(responses, planes[4 * word :], cuts[channel, 4 * word :], words[word])
            _store(words, height, width, pool, channel * len(words), out[image])


@kernel
def _buffers(height: int, width: int, filters: int) -> tuple[Array, Array]:
    stride = width + _RADIUS
    padded = np.zeros((height + 2 * _RADIUS) * stride + 2 * _RADIUS, np.int16)
    return padded, np.empty((filters, height * stride), np.int16)


@kernel
def _respond(image: Array, channel: int, filters: Array, padded: Array, responses: Array) -> None:
    """Convolve one channel with each filter. The gaps between the rows are left at zero."""
    height, width, _ = image.shape
    stride = width + _RADIUS
    for y in range(height):
        for x in range(width):
            padded[_U((y + _RADIUS) * stride + _RADIUS + x)] = image[y, x, channel]
    for k in range(len(filters)):
        response = responses[k]
        response[:] = 0
        for i in range(2 * _RADIUS + 1):
            for j in range(2 * _RADIUS + 1):
                weight = filters[k, 2 * _RADIUS - i, 2 * _RADIUS - j]
                if weight != 0:
                    start = _U(i * stride + j)
                    for at in range(len(response)):
                        response[at] += weight * padded[start + _U(at)]
        for y in range(height):
            for x in range(_RADIUS):
                response[_U(y * stride + width + x)] = 0


@kernel
def _tally(response: Array, counts: Array, totals: Array) -> None:
    """Count the positive and the negative values by their size."""
    positive = negative = 0
    for value in response:
        counts[_U(value < 0), _U(abs(value))] += 1
        positive += value > 0
        negative += value < 0
    totals[0] += positive
    totals[1] += negative


@kernel
def _quantiles(counts: Array, totals: Array, planes: Array, response: int, cuts: Array) -> None:
    """One response's cuts: linear quantiles, rounded down, or 0 if there is no value of that sign."""
    for negative in range(2):
        value = reached = 0
        for plane in range(len(planes)):
            if planes[plane, 0] != response or planes[plane, 1] != negative:
                continue
            cuts[plane] = 0
            if planes[plane, 2] and totals[negative]:
                rank, part = divmod((totals[negative] - 1) * planes[plane, 2], 100)
                while reached <= rank:
                    value += 1
                    reached += counts[negative, _U(value)]
                gap = 0
                if part and reached == rank + 1:
                    gap = 1
                    while counts[negative, _U(value + gap)] == 0:
                        gap += 1
                cuts[plane] = value + gap * part // 100


@kernel
def _compare(responses: Array, planes: Array, cuts: Array, words: Array) -> None:
    """The first four planes, one to each byte of a word."""
    words[:] = 0
    for byte in range(4):
        response, mark = responses[planes[byte, 0]], np.uint32(1 << 8 * byte)
        # -r > cut exactly when r > -cut - 1 fails.
        cut = np.int16(-cuts[byte] - 1 if planes[byte, 1] else cuts[byte])
        above, below = (np.uint32(0), mark) if planes[byte, 1] else (mark, np.uint32(0))
        for at in range(len(words)):
            words[at] |= above if response[at] > cut else below


@kernel
def _store(words: Array, height: int, width: int, pool: int, first: int, out: Array) -> None:
    """Put the planes last, merging each cell's pixels."""
    for y in range(height):
        row = y // pool
        for column in range(out.shape[1]):
            for x in range(column * pool, min((column + 1) * pool, width)):
                at = _U(y * (width + _RADIUS) + x)
                if y == row * pool and x == column * pool:
                    for word in range(len(words)):
                        out[_U(row), column, _U(first + word)] = words[word, at]
                else:
                    for word in range(len(words)):
                        out[_U(row), column, _U(first + word)] |= words[word, at]
