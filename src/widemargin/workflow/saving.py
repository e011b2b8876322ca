"""From anything fitted to a predictor, and to the model file."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from widemargin.base.errors import InputError
from widemargin.base.files import PathLike
from widemargin.data.encoding import Encoder, MatrixEncoder, number_columns
from widemargin.data.scaling import Scaling
from widemargin.models.predictor import Predictor
from widemargin.models.svm import SVMModel
from widemargin.store.model_file import write_model
from widemargin.workflow.result import Training

_LINEAR_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)


def save(model: Any, path: PathLike) -> None:
    """Write a model file, which `widemargin.load` and the command can open.

    Parameters
    ----------
    model
        What `widemargin.train` or `widemargin.load` returned, one of widemargin's fitted
        estimators, a fitted search over one, or a pipeline of scikit-learn's linear scalers
        before one. A callable kernel is refused, as the file holds no code.
    path : str or path-like
        An existing file is replaced whole or not at all.

    Examples
    --------
    >>> import tempfile, widemargin
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> pipeline = make_pipeline(StandardScaler(), widemargin.SVC()).fit([[10], [30]], [0, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     widemargin.save(pipeline, f"{folder}/model.wm")
    ...     widemargin.load(f"{folder}/model.wm").predict([[28]]).tolist()
    [1]
    """
    write_model(freeze(model), path)


def freeze(model: Any) -> Predictor:
    """The predictor that answers as `model` does."""
    if isinstance(model, Training):
        return model.predictor
    if isinstance(model, Predictor):
        return model
    *scalers, estimator = steps = _steps(model)
    if callable(getattr(estimator, "kernel", None)):
        raise InputError(
            "a model with a callable kernel cannot be saved, as the file holds no code; "
            'use kernel="precomputed", or pickle it'
        )
    if not isinstance(getattr(estimator, "model_", None), SVMModel):
        raise InputError(
            f"cannot save this {type(estimator).__name__}: it must be one of widemargin's "
            "estimators, fitted, or a search over one that was fitted with refit=True"
        )
    scaling = Scaling()
    for scaler in scalers:
        scaling = scaling.then(_as_scaling(scaler))
    return Predictor(
        estimator.model_, _encoder(steps[0]), scaling, getattr(estimator, "classes_", None)
    )


def _steps(model: Any) -> list[Any]:
    """The fitted steps that rows pass through, with searches and nested pipelines opened."""
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [model]
    used = (step for _, step in model.steps if step not in (None, "passthrough"))
    return [inner for step in used for inner in _steps(step)]


def _encoder(first_step: Any) -> Encoder:
    if hasattr(first_step, "feature_names_in_"):
        return number_columns(first_step.feature_names_in_.tolist(), named=True)
    return MatrixEncoder(int(first_step.n_features_in_))


def _as_scaling(scaler: Any) -> Scaling:
    # A subclass may transform in any way, so only these very types will do.
    if type(scaler) not in _LINEAR_SCALERS or getattr(scaler, "clip", False):
        names = ", ".join(kind.__name__ for kind in _LINEAR_SCALERS)
        raise InputError(
            f"cannot save a pipeline with {scaler!r}; "
            f"only {names} without clipping may stand before the estimator"
        )
    if not hasattr(scaler, "n_features_in_"):
        raise InputError(f"cannot save a pipeline whose {type(scaler).__name__} is not fitted")
    offset, divisor = None, scaler.scale_
    if isinstance(scaler, MinMaxScaler):
        offset, divisor = -scaler.min_ / scaler.scale_, 1 / scaler.scale_
    elif isinstance(scaler, RobustScaler):
        offset = scaler.center_
    elif isinstance(scaler, StandardScaler) and scaler.with_mean:
        offset = scaler.mean_
    return Scaling(
        np.zeros(1) if offset is None else np.asarray(offset, dtype=np.float64),
        np.ones(1) if divisor is None else np.asarray(divisor, dtype=np.float64),
    )
