"""Support vector classifiers."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.metaestimators import available_if

from widemargin.base.arrays import Array
from widemargin.estimators.base import BaseSVM, constraints_like, keep_arguments

_ADDED = {"multiclass": [StrOptions({"ovo", "ovr"})], "probability": ["boolean"]}


def gives_probabilities(estimator: Any) -> bool:
    if not estimator.probability:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class _Classifier(ClassifierMixin, BaseSVM):
    def predict(self, X: Any) -> Array:
        """Each row's class. It follows the decision values, never the probabilities."""
        X = self._features(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        model = self.model_
        if model.break_ties != self.break_ties:
            model = replace(model, break_ties=self.break_ties)
        return self.classes_[model.predict(X, self.n_jobs)]

    def decision_function(self, X: Any) -> Array:
        """Shape (rows,) for two classes, positive for the second. For more, a column for each
        class, or for each pair with `decision_function_shape="ovo"`."""
        X = self._features(X)
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self.model_.machine_values(X, self.n_jobs)
        return self.model_.decision_function(X, self.n_jobs)

    @available_if(gives_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        X = self._features(X)
        if self.model_.sigmoids is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self.model_.predict_proba(X, self.n_jobs)

    @available_if(gives_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> Array:
        """The slope of each machine's sigmoid; empty without probabilities."""
        return np.empty(0) if self.model_.sigmoids is None else self.model_.sigmoids[:, 0]

    @property
    def probB_(self) -> Array:
        """The offset of each machine's sigmoid; empty without probabilities."""
        return np.empty(0) if self.model_.sigmoids is None else self.model_.sigmoids[:, 1]


class SVC(_Classifier):
    """C-support vector classification, with the parameters and attributes of `sklearn.svm.SVC`.

    Only what differs is listed here.

    Parameters
    ----------
    cache_size : float or None, default=None
        The megabytes that kernel values may take. None takes up to half of what is available.
    n_jobs : int or None, default=None
        The threads to use. None and -1 use all cores. The answer does not depend on it.
    multiclass : {"ovo", "ovr"}, default="ovo"
        A machine for each pair of classes, or one for each class against all others.
    probability : bool, default=False
        Whether to fit sigmoids on held-out decision values, which `predict_proba` needs.
    shrinking : bool, default=True
        Accepted and ignored: the solver decides for itself.

    Attributes
    ----------
    model_ : SVMModel
        The fitted model as plain arrays, which predictions and `widemargin.save` use.

    Examples
    --------
    >>> from widemargin import SVC
    >>> model = SVC().fit([[0, 0], [1, 1], [4, 4], [5, 5]], ["near", "near", "far", "far"])
    >>> model.predict([[4, 5]])
    array(['far'], dtype='<U4')
    """

    _kind = "c_svc"
    _parameter_constraints = constraints_like(svm.SVC, **_ADDED)

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        multiclass: str = "ovo",
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())


class NuSVC(_Classifier):
    """ν-support vector classification, as `sklearn.svm.NuSVC`, with the additions of `SVC`.

    `nu` bounds the share of margin errors from above, and that of support vectors from below. As
    in scikit-learn, `class_weight` has no effect on this form; `sample_weight` has.

    Examples
    --------
    >>> from widemargin import NuSVC
    >>> NuSVC(nu=0.5).fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0.5], [6]])
    array([0, 1])
    """

    _kind = "nu_svc"
    _parameter_constraints = constraints_like(svm.NuSVC, **_ADDED)

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        multiclass: str = "ovo",
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())
