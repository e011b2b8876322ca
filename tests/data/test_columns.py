from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from widemargin.base.errors import InputError
from widemargin.data import limits
from widemargin.data.dataset import Roles, prepare
from widemargin.data.read import read

DAY = (date(2024, 1, 31) - date(1970, 1, 1)).days


def table_with(name, cells):
    rows = (f'"{cell}",{i * 7 % 5},{"ab"[i % 2]}' for i, cell in enumerate(cells))
    return "\n".join([f"{name},other,label", *rows])


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", [3, 1.5, "NA", "?", "", "#DIV/0!"], "number"),
        ("paid", [50, 20, 70, 10], "number"),
        ("customer_id", [50, 20, 70, 10], "identifier"),
        ("PassengerId", [50, 20, 70, 10], "identifier"),
        ("", range(12), "identifier"),
        ("code", [f"K{i}" for i in range(12)], "identifier"),
        ("remark", [f"note {i % 11}" for i in range(12)], "text"),
        ("doors", [2, 3, 4, "5more"] * 3, "category"),
        ("when", ["2024-01-31", "", "2024-02-01"], "date"),
        ("version", ["1.2.10", "1.3.11"] * 2, "category"),
        ("x", ["", "NA", ""], "empty"),
    ],
)
def test_column_is_taken_for_what_it_holds(dataset_of, name, cells, kind):
    assert dataset_of(table_with(name, cells)).encoder.columns[0].kind == kind


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        *((text, DAY) for text in ("2024-01-31", "2024/1/31", "31.01.2024", "1/31/2024")),
        *((text, DAY) for text in ("31/01/24", "31 Jan 2024", "January 31, 2024", "31-Jan-24")),
        ("2024-01-31T18:00:00Z", DAY + 0.75),
        ("1/31/2024 6:00 PM", DAY + 0.75),
        ("2024-01-31 18:00:00+06:00", DAY + 0.5),
    ],
)
def test_date_becomes_days_since_1970(features_of, cell, days):
    assert features_of(table_with("when", [cell] * 2))[0][0] == days


def test_date_that_reads_two_ways_is_refused_unless_training_showed_the_order(dataset_of, file_of):
    with pytest.raises(InputError, match='line 2, column "when": "01/02/2024" could have the day'):
        dataset_of(table_with("when", ["01/02/2024", "03/04/2024"]))
    data = dataset_of(table_with("when", ["31/01/2024", "03/04/2024"]))
    later = read(file_of(table_with("when", ["01/02/2024"])))
    assert data.encoder.fitted(data.rows).encode(later)[0, 0] == DAY + 1


def test_gaps_take_the_median_of_the_fitted_rows_alone(dataset_of, notes):
    data = dataset_of(table_with("x", [1, 2, 9, "?", 1000]))
    encoder = data.encoder.fitted(data.rows.take(np.arange(4)))
    assert encoder.encode(data.rows)[:, 0].tolist() == [1, 2, 9, 2, 1000]
    assert notes[0].endswith('filled 1 cell with the training median, in "x".')


def test_only_the_commonest_categories_get_features(features_of, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 2)
    features = features_of(table_with("x", "aazzm"))
    assert [row[:-1] for row in features] == [[1, 0], [1, 0], [0, 1], [0, 1], [0, 0]]


@pytest.fixture
def encode_later(dataset_of, file_of):
    data = dataset_of("id,age,town,label\n1,30,Bonn,a\n2,40,Köln,b\n")
    encoder = data.encoder.fitted(data.rows)
    return lambda text: encoder.encode(read(file_of(text), encoder.expected_names)).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "town,age\nBonn,35",
        "label,extra,TOWN , Age\nb,9,bonn,35",
        "age;town\n35,0;Bonn",
        "7,35,Bonn,a",
        "7,35,Bonn",
        "35,Bonn",
    ],
)
def test_later_columns_are_matched_by_name_or_else_by_position(encode_later, text):
    assert encode_later(text) == [[35, 1, 0]]


def test_unseen_category_counts_as_none_of_the_known_and_is_noted(encode_later, notes):
    assert encode_later("age,town\n35,Ulm") == [[35, 0, 0]]
    assert 'unseen categories, in "town"' in notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,label\n35,a", 'has no column "town"'),
        ("1,2,3,4,5", "has 5 columns, but the model takes 3"),
        ("age,town\nold,Bonn", 'line 2, column "age": "old" is not a number'),
        ("1 1:35", "is in LIBSVM format, but the model was trained on a table"),
    ],
)
def test_later_table_that_does_not_fit_is_refused(encode_later, text, message):
    with pytest.raises(InputError, match=message):
        encode_later(text)


COLUMNS = {
    "n": [1, None, 3],
    "town": ["Bonn", "Köln ", None],
    "open": [True, False, True],
    "when": [date(2024, 1, 31), None, date(2024, 2, 2)],
    "label": [0, 1, 0],
}


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"town": pl.Categorical, "when": pl.Datetime}),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).convert_dtypes().astype(object),
        pd.DataFrame(COLUMNS).astype({"town": "category", "when": "datetime64[ns]"}),
    ],
)
def test_data_frames_of_either_library_give_the_same_features(frame):
    data = prepare(read(frame), Roles())
    assert data.encoder.fitted(data.rows).encode(data.rows).tolist() == [
        [1, 0, 1, 0, 0, 1, DAY],
        [2, 0, 0, 1, 1, 0, DAY + 1],
        [3, 1, 0, 0, 0, 1, DAY + 2],
    ]
    assert data.classes.dtype == np.int64
