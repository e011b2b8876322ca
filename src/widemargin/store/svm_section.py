"""A fitted SVM in the model file."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.kernels.kernel import KERNEL_NAMES, Kernel
from widemargin.models.decisions import Scheme
from widemargin.models.svm import SVMModel
from widemargin.store.checks import choice, entry, floats, indices, require


def pack_svm(svm: SVMModel) -> tuple[dict[str, Any], dict[str, Array]]:
    """The manifest's section, and the arrays."""
    section = {
        "kind": "svm",
        "scheme": svm.scheme,
        "kernel": svm.kernel.name,
        "gamma": float(svm.kernel.gamma),
        "degree": int(svm.kernel.degree),
        "coef0": float(svm.kernel.coef0),
        "break_ties": bool(svm.break_ties),
    }
    reals = {"coef": svm.coef, "intercept": svm.intercept}
    wholes = {"support": svm.support, "class_sizes": svm.class_sizes}
    if svm.sigmoids is not None:
        reals["sigmoids"] = svm.sigmoids
    if is_sparse(svm.vectors):
        vectors = svm.vectors.copy()
        vectors.sum_duplicates()
        reals["vectors_data"] = vectors.data
        wholes |= {"vectors_indices": vectors.indices, "vectors_indptr": vectors.indptr}
    else:
        reals["vectors"] = svm.vectors
    arrays: dict[str, Array] = {name: np.asarray(a, np.float64) for name, a in reals.items()}
    return section, arrays | {name: np.asarray(a, np.int64) for name, a in wholes.items()}


def unpack_svm(section: Any, arrays: Mapping[str, Array], width: int, n_classes: int) -> SVMModel:
    """The SVM over `width` features. `n_classes` is 0 for a model without labels."""
    choice(section, "kind", ["svm"])
    kernel = Kernel(
        choice(section, "kernel", KERNEL_NAMES),
        entry(section, "gamma", float),
        entry(section, "degree", int),
        entry(section, "coef0", float),
    )
    require(kernel.gamma >= 0, '"gamma" is negative')
    scheme = choice(section, "scheme", get_args(Scheme))
    fits_labels = {"ovo": n_classes >= 2, "ovr": n_classes >= 3}.get(scheme, n_classes == 0)
    require(fits_labels, f'the scheme "{scheme}" does not fit {n_classes} classes')
    machines = {"ovo": n_classes * (n_classes - 1) // 2, "ovr": n_classes}.get(scheme, 1)

    precomputed = kernel.name == "precomputed"
    support = indices(arrays, "support", None, *([width] if precomputed else []))
    count = len(support)
    class_sizes = indices(arrays, "class_sizes", max(n_classes, 1), below=count + 1)
    require(class_sizes.sum() == count, "class_sizes.npy does not add up to the support vectors")
    return SVMModel(
        kernel=kernel,
        scheme=scheme,
        vectors=_unpack_vectors(arrays, count, 0 if precomputed else width),
        support=support,
        class_sizes=class_sizes,
        coef=floats(arrays, "coef", n_classes - 1 if scheme == "ovo" else machines, count),
        intercept=floats(arrays, "intercept", machines),
        sigmoids=floats(arrays, "sigmoids", machines, 2) if "sigmoids" in arrays else None,
        break_ties=entry(section, "break_ties", bool),
    )


def _unpack_vectors(arrays: Mapping[str, Array], count: int, width: int) -> Matrix:
    if "vectors_data" not in arrays:
        return floats(arrays, "vectors", count, width)
    from scipy import sparse  # Slow to import, and dense models do without it.

    data = floats(arrays, "vectors_data", None)
    columns = indices(arrays, "vectors_indices", len(data), below=width)
    starts = indices(arrays, "vectors_indptr", count + 1, below=len(data) + 1)
    spans_data = starts[0] == 0 and starts[-1] == len(data) and (np.diff(starts) >= 0).all()
    require(spans_data, "vectors_indptr.npy does not divide the values into rows")
    vectors = sparse.csr_matrix((data, columns, starts), shape=(count, width))
    require(vectors.has_canonical_format, "vectors_indices.npy is out of order within a row")
    return vectors
