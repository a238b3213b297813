"""A clip's mel spectrogram, which depends little on its rate, its loudness and the silence around it."""

import functools
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tmcore import Array, Floats
from tmcore_audio.clips import Clip

_WINDOW_SECONDS = 0.025
_HOP_SECONDS = 0.010
_FFT_SECONDS = 0.064
_LOWEST_HZ = 60
_SILENCE_DB = 28
_FLOOR_DB = 50


def band_edges(bands: int, top: float) -> Floats:
    """In Hz, evenly spaced in mels. Band ``b`` rises from edge ``b`` to ``b + 1`` and falls to ``b + 2``."""
    return np.geomspace(700 + _LOWEST_HZ, 700 + top, bands + 2) - 700


def mel_power(clip: Clip, bands: int, top: float) -> Floats:
    """Power shaped (frames, bands). Windows are set in seconds and bands in Hz, so nothing is resampled."""
    width, hop, size = (round(clip.rate * span) for span in (_WINDOW_SECONDS, _HOP_SECONDS, _FFT_SECONDS))
    window, filters = _analysis(clip.rate, width, size, bands, top)
    first = next(clip.blocks)
    # Holding the end samples, where zeros would do, makes no click out of a constant offset.
    pending, pieces = first[:1].repeat(width // 2, axis=0), []
    for block in itertools.chain([first], clip.blocks, [None]):
        ending = pending[-1:].repeat(width - width // 2, axis=0)
        pending = np.concatenate([pending, ending if block is None else block])
        if len(pending) >= width:
            frames = sliding_window_view(pending, width, axis=0)[::hop]
            spectra = np.fft.rfft((frames - frames.mean(axis=2, keepdims=True)) * window, size)
            spectra = spectra[..., : len(filters)]
            # Channels add as powers, so that two in opposite phase do not cancel.
            pieces.append((spectra.real**2 + spectra.imag**2).mean(axis=1) @ filters)
            pending = pending[len(frames) * hop :]
    return np.concatenate(pieces)


def without_silence(power: Floats) -> Floats:
    """From the first loud frame to the last."""
    loudness = power.sum(axis=1)
    loud = np.flatnonzero(loudness >= loudness.max() * 10 ** (-_SILENCE_DB / 10))
    return power[loud[0] : loud[-1] + 1]


def decibels(power: Floats, frames: int) -> Floats:
    """Levels below the clip's peak, stretched or averaged to shape (frames, bands)."""
    levels = 10 * np.log10(power / (power.max() or 1) + 10 ** (-_FLOOR_DB / 10))
    totals = np.concatenate([np.zeros_like(levels[:1]), levels.cumsum(axis=0)])
    cuts = np.linspace(0, len(levels), frames + 1)
    whole = np.minimum(cuts.astype(int), len(levels) - 1)
    running = totals[whole] + (cuts - whole)[:, None] * levels[whole]
    means: Floats = np.diff(running, axis=0) * (frames / len(levels))
    return means


@functools.lru_cache(maxsize=16)
def _analysis(rate: int, width: int, size: int, bands: int, top: float) -> tuple[Array, Array]:
    """The window, and triangular filters shaped (frequencies up to ``top``, bands)."""
    hertz = np.fft.rfftfreq(size, 1 / rate)
    edges = band_edges(bands, top)
    filters = [np.interp(hertz[hertz <= top], edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.hanning(width + 1)[:-1], np.transpose(filters)
