import pytest

from widemargin.base.errors import InputError
from widemargin.data.dataset import Roles, prepare
from widemargin.data.read import read


def table_of(labels):
    return "\n".join(["x,label", *(f"{i}.5,{label}" for i, label in enumerate(labels))])


@pytest.mark.parametrize(
    ("labels", "classes", "answers"),
    [
        (["Yes", "yes ", "YES", "Yes", "no"], ["no", "Yes"], [1, 1, 1, 1, 0]),
        (["007", "010", "9", "007"], ["007", "9", "010"], [0, 2, 1, 0]),
        (["+1", "1.0", "+1", "-1"], ["-1", "+1"], [1, 1, 1, 0]),
        (["+", "-", "+"], ["+", "-"], [0, 1, 0]),
        (["None", "mild", "None"], ["mild", "None"], [1, 0, 1]),
        (["1", "-", "1"], ["1", "-"], [0, 1, 0]),
        (["-", "1", "2", "3", "1", "2", "3"], ["1", "2", "3"], [0, 1, 2, 0, 1, 2]),
        ([0.5, 0.7], ["0.5", "0.7"], [0, 1]),
    ],
)
def test_classes_keep_their_commonest_spelling(dataset_of, labels, classes, answers):
    data = dataset_of(table_of(labels))
    assert (data.classes.tolist(), data.answers.tolist()) == (classes, answers)


def test_merged_spellings_and_unlabelled_rows_are_noted(dataset_of, notes):
    assert len(dataset_of(table_of(["yes", "yes", "YES", "no", "", "NA"]))) == 4
    assert "left out 2 rows with no label" in notes[0]
    assert 'merged "YES"' in notes[1]


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([1, 2, 3] * 4, "classification"),
        (list(range(1, 41)) * 3, "classification"),
        ([1.5, 2.5, 3.5] * 4, "regression"),
        ([3, 14, 15, 92, 65], "regression"),
        (list(range(1, 30)) + [9, 10] * 50, "regression"),
    ],
)
def test_codes_are_classes_and_measurements_are_not(dataset_of, labels, task):
    assert dataset_of(table_of(labels)).task == task


def test_given_task_overrules_the_guess(dataset_of):
    assert len(dataset_of(table_of([1.5, 2.5, 3.5]), "classification").classes) == 3
    assert dataset_of(table_of([0, 1, 1]), "regression").answers.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (table_of("aaa"), {}, "only one class"),
        ("1 1:1\n+1 1:2", {}, "only one class"),
        (table_of("ab"), {"task": "regression"}, 'line 2, column "label": "a" is not a number'),
        (table_of([1.5, 2.5, 3.5, "4.5x"]), {}, '"4.5x" is not a number like the other labels'),
        (table_of(range(1001)), {"task": "classification"}, "1,001 classes"),
        (table_of("ab"), {"target": "lable"}, 'no column "lable" for --target; give one of "x"'),
        (table_of("ab"), {"target": 3}, "a position from 1 to 2"),
        (table_of("ab"), {"ignore": ["x"]}, "no column of numbers"),
        ("1 1:1\n2 1:2", {"target": 1}, "is not a table"),
        (
            "kind,remark\n" + "".join(f"{'ab'[i % 2]},note {i}\n" for i in range(20)),
            {},
            r'"remark", is free text; .*likely: "kind"',
        ),
        (
            "kind,corner\n" + "".join(f"{i % 3},{int(i == 7)}\n" for i in range(200)),
            {},
            r'"corner", is nearly constant; .*likely: "kind"',
        ),
    ],
)
def test_unusable_target_is_refused(dataset_of, content, options, message):
    with pytest.raises(InputError, match=message):
        dataset_of(content, **options)


@pytest.mark.parametrize(
    ("path", "target", "rows", "features", "classes"),
    [
        ("duda/data.txt", None, 40, 2, 4),
        ("krkopt/krkopt.data", None, 28_056, 6, 18),
        ("spam/spambase.data", None, 4_601, 57, 2),
        ("tables/abalone.csv", None, 4_177, 8, 0),
        ("tables/compactiv.csv", None, 8_192, 21, 0),
        ("tables/satimage.csv", None, 6_435, 36, 6),
        ("tables/splice.csv", None, 3_190, 60, 3),
        ("usps/zip.train.gz", 1, 7_291, 256, 10),
        ("speaking/training.txt.gz", None, 44_610, 6, 2),
        ("libsvm/housing_scale", None, 506, 13, 0),
        ("libsvm/letter.scale.gz", None, 15_000, 16, 26),
        ("libsvm/sector.scale.gz", None, 6_412, 55_197, 105),
        ("libsvm/w8a.gz", None, 49_749, 300, 2),
    ],
)
def test_public_data_is_understood_as_it_stands(data_dir, path, target, rows, features, classes):
    data = prepare(read(data_dir / path), Roles(target))
    found = 0 if data.classes is None else len(data.classes)
    assert (len(data), data.encoder.n_inputs, found) == (rows, features, classes)


def test_last_pixel_of_an_image_is_not_taken_for_the_target(data_dir):
    with pytest.raises(InputError, match=r'nearly constant.*likely: "1"'):
        prepare(read(data_dir / "usps/zip.test.gz"), Roles())
