import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

import widemargin
from widemargin.base.errors import InputError
from widemargin.workflow.saving import freeze

X = np.random.default_rng(0).normal(size=(40, 3))
Y = (X[:, 0] > X[:, 1]).astype(int)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("line", "row"),
    [("1 1:0.5", [0, 0.5, 0, 0, 0, 0]), ("1 0:0.3 1:0.5 3:1 5:0.7", [0.3, 0.5, 0, 1, 0, 0.7])],
)
def test_file_of_another_width_gets_the_answer_for_zeros_where_indices_are_absent(
    tmp_path, form, line, row
):
    (tmp_path / "test").write_text(line)
    predictor = freeze(widemargin.SVC(gamma=0.5, tol=1e-6).fit(form(X), Y))
    padded = svm.SVC(gamma=0.5, tol=1e-6).fit(np.pad(X, ((0, 0), (1, 2))), Y)
    np.testing.assert_allclose(
        predictor.decision_function(tmp_path / "test"), padded.decision_function([row]), atol=1e-3
    )


def test_model_from_an_array_reads_a_table_with_or_without_its_labels(tmp_path):
    fitted = widemargin.SVC().fit(X, Y)
    for table in (X, np.column_stack([X, Y])):
        np.savetxt(tmp_path / "rows.csv", table, delimiter=",")
        assert freeze(fitted).predict(tmp_path / "rows.csv").tolist() == fitted.predict(X).tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, 2]], "has 2 columns, but the model takes 3"),
        ([1, 2, 3], r"shape \(rows, columns\)"),
        ([[1, 2, 3], [1, np.nan, 3]], 'row 2, column "2": "nan" is a gap'),
        ([[1, 2, np.inf]], '"inf" is not a number'),
        (np.empty((0, 3)), "has no rows"),
    ],
)
def test_rows_that_do_not_fit_never_reach_the_kernel(data, message):
    with pytest.raises(InputError, match=message):
        freeze(widemargin.SVC().fit(X, Y)).predict(data)
