"""The data sets of docs/datasets.md, read without widemargin's own readers."""

import gzip
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.preprocessing import StandardScaler


class Data(NamedTuple):
    X: Any
    y: np.ndarray

    def take(self, rows: Any) -> "Data":
        return Data(self.X[rows], self.y[rows])

    def subset(self, size: int) -> "Data":
        return self.take(self._shuffled()[:size])

    def standardised(self) -> "Data":
        return Data(StandardScaler().fit_transform(self.X), self.y)

    def split(self) -> "Split":
        """Hold out a random quarter."""
        train, test = np.split(self._shuffled(), [3 * len(self.y) // 4])
        return Split(self.take(train), self.take(test))

    def _shuffled(self) -> np.ndarray:
        return np.random.default_rng(0).permutation(len(self.y))


class Split(NamedTuple):
    train: Data
    test: Data

    def standardised(self) -> "Split":
        scaler = StandardScaler().fit(self.train.X)
        return Split(*(Data(scaler.transform(X), y) for X, y in self))


def path(name: str) -> Path:
    return Path(os.environ["WIDEMARGIN_DATA"]).resolve() / name


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def libsvm(name: str, columns: int | None = None, folder: str = "libsvm") -> Data:
    """A file in LIBSVM's format, which stays sparse if its number of `columns` is given."""
    X, y = load_svmlight_file(path(f"{folder}/{name}"), n_features=columns, zero_based=False)
    # scikit-learn's SVMs refuse the 64-bit indices that its reader returns.
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return Data(X if columns else X.toarray(), y)


def libsvm_split(train: str, test: str, columns: int | None = None) -> Split:
    return Split(libsvm(train, columns), libsvm(test, columns))


def table(name: str, header: bool = True) -> Data:
    cells = np.loadtxt(path(name), delimiter=",", skiprows=int(header))
    return Data(cells[:, :-1], cells[:, -1])


def speaking() -> Data:
    return libsvm("training.txt.gz", folder="speaking")


def satimage() -> Data:
    return table("tables/satimage.csv")


def spambase() -> Data:
    return table("spam/spambase.data", header=False)


def chess() -> Data:
    """Draw or win, from six coordinates."""
    cells = np.loadtxt(path("krkopt/krkopt.data"), str, delimiter=",")
    X = [[float("abcdefgh".find(mark) + 1 or mark) for mark in row] for row in cells[:, :6]]
    return Data(np.array(X), np.where(cells[:, 6] == "draw", 1, -1))


def abalone() -> Data:
    cells = np.loadtxt(path("tables/abalone.csv"), str, delimiter=",", skiprows=1)
    sex, numbers = cells[:, :1] == np.array(["F", "I", "M"]), cells[:, 1:].astype(float)
    return Data(np.hstack([sex, numbers[:, :-1]]), numbers[:, -1])


def usps(part: str = "train") -> Data:
    cells = np.loadtxt(path(f"usps/zip.{part}.gz"))
    return Data(np.ascontiguousarray(cells[:, 1:]), cells[:, 0])


def mnist(part: str = "train") -> Data:
    """Pixels scaled to [0, 1]; `part` is "train" or "t10k"."""

    def read(kind: str, header_bytes: int) -> np.ndarray:
        content = gzip.decompress(path(f"mnist/{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return Data(read("images-idx3", 16).reshape(-1, 784) / 255, read("labels-idx1", 8).astype(int))


def generated(rows: int, columns: int = 20, **settings: float) -> Data:
    return Data(*make_classification(rows, columns, n_informative=10, random_state=0, **settings))
