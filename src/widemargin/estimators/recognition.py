"""Finding, among a search's candidates, the kernel SVMs whose work can be shared."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from sklearn import svm
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils._param_validation import InvalidParameterError, validate_parameter_constraints

from widemargin.estimators.base import BaseSVM, setting_of
from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.novelty import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.svm.setting import Setting

# Only these very types, as a subclass may fit in any way.
_OURS: dict[type, type[BaseSVM]] = {
    known: ours
    for ours in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)
    for known in (ours, getattr(svm, ours.__name__))
}


@dataclass
class Template:
    """An SVM, perhaps behind a pipeline's steps, and the candidates that set only its parameters."""

    ours: type[BaseSVM]
    pipeline: Pipeline | None
    parameters: dict[int, dict[str, Any]] = field(default_factory=dict)
    """All the SVM's parameters, by candidate number."""
    cache_size: float | None = None
    n_jobs: int | None = None

    @property
    def prefix(self) -> str:
        """What stands before the SVM's own parameters."""
        return _prefix(self.pipeline)

    def settings(self) -> dict[int, Setting]:
        return {n: setting_of(self.ours._kind, values) for n, values in self.parameters.items()}

    def estimator(self, number: int) -> BaseSVM:
        """A candidate's SVM, unfitted."""
        values = self.parameters[number]
        if "probability" in values:
            values = values | {"probability": values["probability"] in (True,)}
        return self.ours(**values)


def is_kernel_svm(estimator: Any) -> bool:
    return type(estimator) in _OURS


def recognise(estimator: Any, candidates: list[dict[str, Any]]) -> list[Template]:
    """Candidates that are left out are not such SVMs, or have parameters that are wrong."""
    prefix = _prefix(estimator)
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, candidate in enumerate(candidates):
        others = (item for item in candidate.items() if not item[0].startswith(prefix))
        alike[frozenset((name, id(value)) for name, value in others)].append(number)

    templates = []
    for numbers in alike.values():
        others = {k: v for k, v in candidates[numbers[0]].items() if not k.startswith(prefix)}
        whole = clone(estimator).set_params(**clone(others, safe=False))
        pipeline = whole if type(whole) is Pipeline else None
        last = whole.steps[-1][1] if pipeline else whole
        if not is_kernel_svm(last) or _prefix(whole) != prefix:
            continue
        template, defaults = Template(_OURS[type(last)], pipeline), last.get_params(deep=False)
        if isinstance(last, BaseSVM):
            template.cache_size, template.n_jobs = last.cache_size, last.n_jobs
        check = _Checker(last)
        for number in numbers:
            own = {k[len(prefix) :]: v for k, v in candidates[number].items() if k not in others}
            values = defaults | own
            raw_rows = callable(values["kernel"]) or values["kernel"] == "precomputed"
            if len(values) == len(defaults) and check(values) and not (pipeline and raw_rows):
                template.parameters[number] = values
        if template.parameters:
            templates.append(template)
    return templates


def _prefix(estimator: Any) -> str:
    return f"{estimator.steps[-1][0]}__" if type(estimator) is Pipeline and estimator.steps else ""


class _Checker:
    """Validates each value once, however many candidates have it."""

    def __init__(self, estimator: Any) -> None:
        self.constraints, self.valid = estimator._parameter_constraints, set[Hashable]()

    def __call__(self, values: dict[str, Any]) -> bool:
        new = {name: value for name, value in values.items() if (name, id(value)) not in self.valid}
        try:
            validate_parameter_constraints(self.constraints, new, "")
        except InvalidParameterError:
            return False
        self.valid.update((name, id(value)) for name, value in new.items())
        return True
