"""The `.wm` file: a predictor as a versioned manifest and arrays. docs/formats.md describes it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.base.files import PathLike
from widemargin.data.columns import Column, Kind
from widemargin.data.encoding import Encoder, MatrixEncoder, TableEncoder
from widemargin.data.scaling import Scaling
from widemargin.models.predictor import Predictor
from widemargin.store.archive import DamagedError, read_archive, write_archive
from widemargin.store.checks import choice, entry, floats, require, shaped
from widemargin.store.svm_section import pack_svm, unpack_svm

FORMAT = "widemargin"
VERSION = 1
# Booleans, whole and real numbers, text, bytes, dates and durations.
_LABEL_KINDS = "biufUSMm"


def write_model(predictor: Predictor, path: PathLike) -> None:
    """Write a predictor. An existing file is replaced whole or not at all."""
    model, arrays = pack_svm(predictor.svm)
    arrays |= {"offset": predictor.scaling.offset, "divisor": predictor.scaling.divisor}
    classes = predictor.classes
    as_objects = classes is not None and classes.dtype.hasobject
    if classes is not None:
        arrays["classes"] = np.array(classes.tolist()) if as_objects else classes
        if arrays["classes"].dtype.kind not in _LABEL_KINDS:
            raise InputError("only labels that are numbers, text or dates can be saved")
    layout = "table" if isinstance(predictor.encoder, TableEncoder) else "matrix"
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "input": {"kind": layout, **asdict(predictor.encoder)},
        "model": model,
        "classes_are_objects": as_objects,
        "metric": predictor.metric,
    }
    write_archive(path, manifest, arrays)


def load(path: PathLike) -> Predictor:
    """Open a model file. Nothing in it is run, and every shape and index is checked.

    Parameters
    ----------
    path : str or path-like
        A file from `widemargin.save` or `widemargin train`.

    Returns
    -------
    Predictor
        Frozen, with `predict`, `decision_function` and, if trained for it, `predict_proba`.

    Raises
    ------
    ValueError
        If the file is missing, damaged, or from a newer version.

    Examples
    --------
    >>> import tempfile, widemargin
    >>> fitted = widemargin.SVC().fit([[0.0], [1.0]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     widemargin.save(fitted, f"{folder}/model.wm")
    ...     widemargin.load(f"{folder}/model.wm").predict([[0.9]]).tolist()
    ['yes']
    """
    try:
        manifest, arrays = read_archive(path)
        choice(manifest, "format", [FORMAT])
        if (version := entry(manifest, "version", int)) > VERSION:
            raise InputError(
                f"{path} is in model format {version}, and this widemargin reads up to "
                f"{VERSION}; upgrade widemargin to open the newer format"
            )
        return _unpack(manifest, arrays)
    except DamagedError as error:
        raise InputError(f"{path} is damaged or not a widemargin model: {error}") from error


def _unpack(manifest: dict[str, Any], arrays: Mapping[str, Array]) -> Predictor:
    encoder = _unpack_encoder(entry(manifest, "input", dict))
    require(encoder.width, "it has no features")
    classes = None
    if "classes" in arrays:
        classes = shaped(arrays, "classes", None)
        require(classes.dtype.kind in _LABEL_KINDS, "classes.npy does not hold labels")
        require(len(np.unique(classes)) == len(classes) > 1, "classes.npy repeats or lacks labels")
        if entry(manifest, "classes_are_objects", bool):
            classes = classes.astype(object)
    n_classes = 0 if classes is None else len(classes)
    svm = unpack_svm(entry(manifest, "model", dict), arrays, encoder.width, n_classes)
    metric = entry(manifest, "metric", str, optional=True)
    return Predictor(svm, encoder, _unpack_scaling(arrays, encoder.width), classes, metric)


def _unpack_encoder(section: dict[str, Any]) -> Encoder:
    if choice(section, "kind", ["table", "matrix"]) == "matrix":
        first_index = entry(section, "first_index", int)
        require(first_index <= 1, '"first_index" is neither 0 nor 1')
        return MatrixEncoder(entry(section, "width", int), first_index)
    columns = tuple(map(_unpack_column, entry(section, "columns", list)))
    require(len({column.name for column in columns}) == len(columns), "two columns share a name")
    return TableEncoder(columns, entry(section, "named", bool))


def _unpack_column(section: Any) -> Column:
    kind, categories = choice(section, "kind", get_args(Kind)), entry(section, "categories", list)
    require(all(isinstance(word, str) for word in categories), "a category is not text")
    require(len(set(categories)) == len(categories), "a category is listed twice")
    require(categories or kind != "category", "a column of categories has none")
    return Column(
        name=entry(section, "name", str),
        kind=kind,
        style=entry(section, "style", str, optional=True),
        fill=entry(section, "fill", float, optional=True),
        categories=tuple(categories),
    )


def _unpack_scaling(arrays: Mapping[str, Array], width: int) -> Scaling:
    offset, divisor = floats(arrays, "offset", None), shaped(arrays, "divisor", None)
    require({len(offset), len(divisor)} <= {1, width}, "the scaling does not fit the features")
    require(divisor.dtype == np.float64 and (divisor > 0).all(), "a divisor is not positive")
    return Scaling(offset, divisor)
