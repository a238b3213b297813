"""Read folders of pictures or sound clips."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tmcore import Array, DataError, FolderReader, build, thread_count

_NAMED_FAULTS = 10


class MediaReader(FolderReader):
    """Gives paths, which the encoders decode chunk by chunk."""

    probe: ClassVar[dict[str, Any]]
    """A cheap encoder that decodes these files, and so shows whether they are readable."""

    def inputs(self, files: list[Path]) -> Array:
        return np.array(files, object)

    def examples(self, files: list[Path]) -> Array:
        """Decode every file now, so that none fails after hours of training."""
        encoder = build("encoders", self.probe)
        encoder.fit(np.zeros((1, 4, 4)), None)  # a blank picture, or silence

        def faults_in(chunk: list[Path]) -> list[str]:
            faults = []
            for file in chunk:
                try:
                    encoder.transform([file])
                except DataError as error:
                    faults.append(str(error))
            return faults

        logging.getLogger("tmcore").info("Checking %s %s", f"{len(files):,}", self.noun)
        with ThreadPoolExecutor(min(thread_count(None), 4)) as pool:
            chunks = (files[start : start + 16] for start in range(0, len(files), 16))
            faults = [fault for found in pool.map(faults_in, chunks) for fault in found]
        if faults:
            heading = f"{len(faults):,} of the {len(files):,} {self.noun} cannot be used:"
            raise DataError("\n  ".join([heading, *faults[:_NAMED_FAULTS]]))
        return self.inputs(files)


class PictureReader(MediaReader):
    """Pictures, in a subfolder for each class."""

    noun = "pictures"
    suffixes = frozenset(
        {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
    )
    probe: ClassVar = {"type": "color-thermometer", "levels": 1}


class ClipReader(MediaReader):
    """Sound clips, in a subfolder for each class."""

    noun = "sound clips"
    suffixes = frozenset({".aif", ".aiff", ".flac", ".mp3", ".ogg", ".wav"})
    probe: ClassVar = {"type": "mel-bands", "bands": 2, "rate": 8000}
