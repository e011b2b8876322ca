"""Files that earlier releases wrote. They stand for users' models, so they are never rewritten."""

from pathlib import Path

from numpy.testing import assert_allclose

import widemargin

VERSION_1 = Path(__file__).parent / "version1"


def test_classifier_of_format_1_gives_the_same_answers_for_a_table(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text(
        "farm,picked,grams\neast,2024-02-01,70\nwest,2024-02-20,130\neast,2024-03-10,190\nnorth,,\n"
    )
    model = widemargin.load(VERSION_1 / "table.wm")
    assert (model.classes.tolist(), model.metric) == (["007", "plum", "pêche"], "accuracy")
    assert model.predict(rows).tolist() == ["plum", "007", "pêche", "007"]
    decisions = [
        [1.184005, 2.218952, -0.252943],
        [2.221607, 0.852729, -0.181263],
        [1.176272, -0.253169, 2.223534],
        [2.219604, 0.851098, -0.176366],
    ]
    assert_allclose(model.decision_function(rows), decisions, atol=1e-5)
    probabilities = [
        [0.071295, 0.894242, 0.034464],
        [0.871921, 0.080717, 0.047362],
        [0.082246, 0.040480, 0.877274],
        [0.869526, 0.076971, 0.053503],
    ]
    assert_allclose(model.predict_proba(rows), probabilities, atol=1e-5)


def test_sparse_regression_of_format_1_gives_the_same_answers_for_libsvm_rows(tmp_path):
    rows = tmp_path / "rows"
    rows.write_text("0 1:0.5 3:0.7\n0 2:1 12:1\n0 30:2 31:1\n")
    model = widemargin.load(VERSION_1 / "sparse.wm")
    assert model.task == "regression"
    assert_allclose(model.predict(rows), [0.135295, 0.503569, 1.336335], atol=1e-5)
