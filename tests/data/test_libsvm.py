import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from widemargin.base.errors import InputError
from widemargin.data.encoding import MatrixEncoder
from widemargin.data.libsvm import read_libsvm
from widemargin.data.read import read


def test_unsorted_indices_query_ids_comments_and_blank_lines_are_read(file_of):
    rows = read(file_of("# head\r\n+1 qid:3 2:1\t1:2 # 9:9\r\n-1\r\n-1  3:1e-2 \r\n\r\n"))
    assert rows.matrix.toarray().tolist() == [[0, 2, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0.01]]
    assert rows.labels.to_list() == ["+1", "-1", "-1"]
    assert rows.lines.tolist() == [2, 3, 4]


def test_rows_without_labels_can_be_read_for_prediction(file_of):
    rows = read(file_of("1:5 2:6\n2:7\n"))
    assert MatrixEncoder(2).encode(rows).toarray().tolist() == [[5, 6], [0, 7]]


def test_index_keeps_its_column_whether_or_not_the_next_file_has_index_zero():
    encoder = MatrixEncoder.spanning(read_libsvm("1 0:1 1:2\n-1 2:3", "train"))
    assert encoder.encode(read_libsvm("1 1:7", "test")).toarray().tolist() == [[0, 7, 0]]
    encoder = MatrixEncoder.spanning(read_libsvm("1 1:2\n-1 2:3", "train"))
    assert encoder.encode(read_libsvm("1 0:4 1:7 5:1", "test")).toarray().tolist() == [[7, 0]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 1:nan", '"1:nan" is not index:value'),
        ("1 1:.", '"1:." is not index:value'),
        ("1 1:1e999", '"1:1e999" is not index:value'),
        ("1 1:", '"1:" is not index:value'),
        ("1 1:1 7", '"7" is not index:value'),
        ("1 -1:2", '"-1:2" is not index:value'),
        ("1 2:1 1:1 2:3", "index 2 is given twice"),
        ("1 99999999999:1", '"99999999999:1" has an index above the limit'),
        ("1,2 1:1", '"1,2" is not one label'),
    ],
)
def test_bad_pair_is_refused_with_its_line(file_of, line, message):
    with pytest.raises(InputError, match=f"line 3: {message}"):
        read(file_of(f"1 1:1\n\n{line}\n"))


def test_times_of_day_do_not_make_a_table_libsvm(file_of):
    assert read(file_of("2024-01-31 10:30 1\n2024-02-01 11:45 0\n")).frame.width == 3


@given(arrays(np.float64, (5, 4), elements=st.floats(-1e6, 1e6) | st.just(0.0)))
def test_reads_what_scikit_learn_reads(matrix):
    file = io.BytesIO()
    dump_svmlight_file(matrix, np.arange(5), file, zero_based=False)
    theirs, _ = load_svmlight_file(io.BytesIO(file.getvalue()), n_features=4, zero_based=False)
    ours = MatrixEncoder(4).encode(read_libsvm(file.getvalue().decode(), "text"))
    np.testing.assert_array_equal(ours.toarray(), theirs.toarray())


@given(st.lists(st.sampled_from([*"012::  \n#.-", "qid", "1:1"])).map("".join))
def test_any_text_gives_a_sound_matrix_or_a_clear_error(text):
    with suppress(InputError):
        matrix = read_libsvm(text, "text").matrix
        matrix.check_format()
        assert matrix.has_canonical_format
