"""Refuse bad numbers and malformed documents with a ``DataError``."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.utils.validation import check_array

from tmcore import Array, DataError, TmcoreError
from tmcore_xcsf.spaces import LARGEST


@contextmanager
def data_errors() -> Iterator[None]:
    """scikit-learn's refusals, as tmcore's."""
    try:
        yield
    except ValueError as error:
        raise DataError(str(error)) from None


def checked_numbers(values: Any, name: str, **options: Any) -> Array:
    with data_errors():
        array: Array = check_array(values, input_name=name, **options)
    if array.dtype.kind == "f" and array.size and max(-float(array.min()), float(array.max())) > LARGEST:
        raise DataError(f"{name} has values beyond ±{LARGEST:g}, which are too large to learn from.")
    return array


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turn whatever malformed data raises into a ``DataError``."""
    try:
        yield
    except TmcoreError:
        raise
    except KeyError as error:
        raise DataError(f"{what}: {error} is missing.") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        raise DataError(f"{what}: {error}.") from None
