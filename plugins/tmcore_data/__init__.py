"""Named data sets, and readers for NumPy files and for folders of pictures or sound."""

from collections.abc import Callable

from tmcore import Dataset, Reader, Register, hookimpl
from tmcore_data.folders import ClipReader, PictureReader
from tmcore_data.named import cifar10, cifar100, digits, fashion_mnist, fsdd
from tmcore_data.numpy_files import NumpyReader

__all__ = ["ClipReader", "NumpyReader", "PictureReader"]


@hookimpl
def tmcore_register_datasets(register: Register[Callable[[], Dataset]]) -> None:
    register("digits", digits)
    register("cifar10", cifar10)
    register("cifar100", cifar100)
    register("fashion-mnist", fashion_mnist)
    register("fsdd", fsdd)


@hookimpl
def tmcore_register_readers(register: Register[type[Reader]]) -> None:
    register("numpy", NumpyReader)
    register("pictures", PictureReader)
    register("sound-clips", ClipReader)
