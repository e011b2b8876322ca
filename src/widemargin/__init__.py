"""Exact support vector machines, trained and tuned in seconds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from widemargin.estimators.classifiers import SVC, NuSVC
    from widemargin.estimators.novelty import OneClassSVM
    from widemargin.estimators.regressors import SVR, NuSVR
    from widemargin.estimators.searches import GridSearchCV, RandomizedSearchCV
    from widemargin.estimators.tuned import SVCCV, SVRCV
    from widemargin.store.model_file import load
    from widemargin.workflow.saving import save
    from widemargin.workflow.training import train

# Names load on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "SVC": "estimators.classifiers",
    "NuSVC": "estimators.classifiers",
    "SVR": "estimators.regressors",
    "NuSVR": "estimators.regressors",
    "OneClassSVM": "estimators.novelty",
    "GridSearchCV": "estimators.searches",
    "RandomizedSearchCV": "estimators.searches",
    "SVCCV": "estimators.tuned",
    "SVRCV": "estimators.tuned",
    "train": "workflow.training",
    "save": "workflow.saving",
    "load": "store.model_file",
}

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "GridSearchCV",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "RandomizedSearchCV",
    "load",
    "save",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'widemargin' has no attribute {name!r}")
    return getattr(import_module(f"widemargin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
