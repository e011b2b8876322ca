"""Taking values from a model file, each checked before anything relies on it."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from widemargin.base.arrays import Array
from widemargin.store.archive import DamagedError

# Compiled code holds whole numbers in 32 bits at the least.
_LARGEST_COUNT = 2**31 - 1


def require(holds: object, problem: str) -> None:
    if not holds:
        raise DamagedError(problem)


def entry(section: Any, key: str, kind: type, *, optional: bool = False) -> Any:
    """A manifest's entry of the given type: an int is a count, and a float is finite."""
    require(isinstance(section, dict), f'the section that should hold "{key}" is malformed')
    value = section.get(key)
    if value is None and optional:
        return None
    valid = type(value) is kind
    if valid and kind is int:
        valid = 0 <= value <= _LARGEST_COUNT
    if valid and kind is float:
        valid = math.isfinite(value)
    require(valid, f'"{key}" is missing or not a valid {kind.__name__}')
    return value


def choice(section: Any, key: str, choices: Collection[str]) -> Any:
    value = entry(section, key, str)
    require(value in choices, f'"{key}" is not one of {", ".join(choices)}')
    return value


def shaped(arrays: Mapping[str, Array], name: str, *shape: int | None) -> Array:
    """An array of this shape, in which None allows any length."""
    require(name in arrays, f"{name}.npy is missing")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name}.npy has the wrong shape, {array.shape}")
    return array


def floats(arrays: Mapping[str, Array], name: str, *shape: int | None) -> Array:
    array = shaped(arrays, name, *shape)
    require(array.dtype == np.float64, f"{name}.npy is not float64")
    require(np.isfinite(array).all(), f"{name}.npy holds NaN or infinity")
    return array


def indices(
    arrays: Mapping[str, Array], name: str, length: int | None, below: int = _LARGEST_COUNT
) -> Array:
    array = shaped(arrays, name, length)
    require(array.dtype == np.int64, f"{name}.npy is not int64")
    require(((array >= 0) & (array < below)).all(), f"{name}.npy holds an index out of range")
    return array
