"""Finding, among a search's candidates, the kernel SVMs whose work can be shared."""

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
    """An SVM, perhaps behind a pipeline's steps, and the candidates that differ only in it."""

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
        return self.ours(**self.parameters[number])


def is_kernel_svm(estimator: Any) -> bool:
    return type(estimator) in _OURS


def recognise(estimator: Any, candidates: list[dict[str, Any]]) -> list[Template]:
    """Candidates that are left out are not such SVMs, or have parameters that are wrong."""
    prefix = _prefix(estimator)
    groups: dict[Hashable, tuple[dict[str, Any], dict[int, dict[str, Any]]]] = {}
    for number, candidate in enumerate(candidates):
        own = {k.removeprefix(prefix): v for k, v in candidate.items() if k.startswith(prefix)}
        others = {k: v for k, v in candidate.items() if not k.startswith(prefix)}
        key = frozenset((name, id(value)) for name, value in others.items())
        groups.setdefault(key, (others, {}))[1][number] = own

    templates = []
    for others, members in groups.values():  # One clone for each group, and none for each cell.
        whole = clone(estimator).set_params(**clone(others, safe=False))
        if _prefix(whole) == prefix and (template := _template(whole, members)):
            templates.append(template)
    return templates


def _template(whole: Any, members: dict[int, dict[str, Any]]) -> Template | None:
    """`members` holds what each candidate sets on the SVM that `whole` is, or ends in."""
    pipeline = whole if type(whole) is Pipeline else None
    last = whole.steps[-1][1] if pipeline else whole
    if not is_kernel_svm(last):
        return None
    template = Template(_OURS[type(last)], pipeline)
    if isinstance(last, BaseSVM):
        template.cache_size, template.n_jobs = last.cache_size, last.n_jobs
    defaults, is_valid = last.get_params(deep=False), _Checker(last)
    for number, own in members.items():
        values = defaults | own
        if not (own.keys() <= defaults.keys() and is_valid(values)):
            continue
        if pipeline and (callable(values["kernel"]) or values["kernel"] == "precomputed"):
            continue  # The steps' output need not be features then.
        if values.get("probability") == "deprecated":  # scikit-learn's default
            values["probability"] = False
        template.parameters[number] = values
    return template if template.parameters else None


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
