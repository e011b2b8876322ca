import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from widemargin.base import progress
from widemargin.cli.main import main
from widemargin.cli.terminal import showing_progress

QUICK = ("--C", "10", "--gamma", "1")
COMMAND = [sys.executable, "-m", "widemargin"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_fruit("fruit.csv", ["plum", "pear"])

    def run_command(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run_command


def write_fruit(name, labels):
    kinds = np.arange(60) % len(labels)
    rows = [(100 * k + i % 7, "ab"[i // 30], labels[k]) for i, k in enumerate(kinds)]
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("grams", "farm", "fruit"), *rows])


def parsed(text):
    return list(csv.reader(io.StringIO(text)))


def test_train_reports_parameters_scores_classes_and_confusion(run):
    status, out, err = run("train", "fruit.csv", *QUICK)
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert "Best parameters C = 10, gamma = 1" in lines
    assert "Held out accuracy 100.00% on 12 rows (always the majority class: 50.00%)" in lines
    assert {"pear 1.0000 1.0000 1.0000 6", "pear 6 0", "plum 0 6"} <= set(lines)
    assert 'the target is column "fruit"; classification into 2 classes' in err


def test_json_is_all_that_goes_to_standard_output(run):
    report = json.loads(run("train", "fruit.csv", "--json", "-o", "m.wm", *QUICK).out)
    assert report.pop("seconds") > 0
    expected = {"task": "classification", "rows": 60, "features": 2, "model": "rbf"}
    expected |= {"metric": "accuracy", "cv_score": 1, "test_score": 1}
    assert (expected | {"best_params": {"C": 10, "gamma": 1}}).items() <= report.items()
    scored = json.loads(run("evaluate", "m.wm", "fruit.csv", "--json").out)
    assert (scored["metric"], scored["score"]) == ("accuracy", 1)


def test_regression_is_announced_and_predicts_numbers(run):
    _, out, err = run("train", "fruit.csv", "--target", 1, "--task", "regression", "-o", "m.wm")
    assert "regression" in err
    assert "always the mean" in out
    predictions = [float(row[0]) for row in parsed(run("predict", "m.wm", "fruit.csv").out)[1:3]]
    assert predictions == pytest.approx([3, 103], abs=15)


def test_predict_answers_each_row_of_standard_input_in_order(run, monkeypatch):
    run("train", "fruit.csv", "--proba", "-o", "m.wm", *QUICK)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"farm,grams\na,103\nb,2\n")))
    assert run("predict", "m.wm", "-", "--proba", "--decision", "-o", "out.csv") == (0, "", "")
    header, pear, plum = parsed(Path("out.csv").read_text())
    assert header == ["prediction", "probability_pear", "probability_plum", "decision"]
    assert (pear[0], plum[0]) == ("pear", "plum")
    assert float(pear[1]) > 0.5 > float(plum[1])
    assert float(pear[3]) < 0 < float(plum[3])


def test_labels_are_neither_formulas_nor_markup_nor_terminal_codes(run):
    write_fruit("odd.csv", ["=1+1", "-1", "007", "[/bold]", "a,\x1b[31m"])
    out = run("train", "odd.csv", "-o", "m.wm", "--C", 100, "--gamma", 10).out
    assert "[/bold]" in out
    assert "\x1b" not in out
    rows = parsed(run("predict", "m.wm", "odd.csv").out)[1:6]
    assert rows == [["'=1+1"], ["-1"], ["007"], ["[/bold]"], ["a,\x1b[31m"]]


@pytest.mark.parametrize("scale", ["auto", "none"])
def test_close_large_values_stay_apart_after_reloading(run, scale):
    Path("close").write_text("1 1:100000001\n-1 1:100000002\n")
    run("train", "close", "--gamma", 1, "--scale", scale, "-o", "m.wm")
    assert run("predict", "m.wm", "close").out == "prediction\n1\n-1\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.csv -o m.wm", "cannot read absent.csv: No such file"),
        ("train . -o m.wm", "cannot read .: Is a directory"),
        ("train empty -o m.wm", "empty has no rows"),
        ("train nan -o m.wm", 'nan, line 2: "1:nan"'),
        ("train example:go", 'the examples are "example:chess"'),
        ("train fruit.csv -o absent/m.wm", "cannot write absent/m.wm"),
        ("train fruit.csv -o fruit.csv", "is also an input"),
        ("train fruit.csv --C many", "'many' is not a valid float"),
        ("train fruit.csv --bogus", "No such option"),
        ("predict fruit.csv m.wm", "fruit.csv is damaged or not a widemargin model"),
        ("predict m.wm fruit.csv --proba", "gives no probabilities"),
        ("evaluate m.wm unlabelled", "lacks the target column"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_model_alone(run, arguments, message):
    run("train", "fruit.csv", "-o", "m.wm", *QUICK)
    files = {"empty": "", "nan": "1 1:1\n2 1:nan\n", "unlabelled": "grams,farm\n1,a\n"}
    for name, content in files.items():
        Path(name).write_text(content)
    before = Path("m.wm").read_bytes()
    status, out, err = run(*arguments.split())
    assert (status > 0, out, err.count("\n")) == (True, "", 1)
    assert message in err
    assert Path("m.wm").read_bytes() == before


def test_warning_is_one_plain_line_said_once(capsys):
    with showing_progress():
        warnings.simplefilter("always")
        for _ in range(2):
            warnings.warn("rounding stopped\n the solver", stacklevel=1)
        progress.current().begin("No bar without a terminal", 3)
    assert capsys.readouterr().err == "warning: rounding stopped the solver\n"


def imported_by(*arguments):
    timed = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    lines = subprocess.run(timed, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_a_small_prediction_load_no_heavy_library(run):
    run("train", "fruit.csv", "-o", "m.wm", *QUICK)
    assert imported_by("--help") & {"click", "numpy", "polars", "rich"} == {"click"}
    assert imported_by("predict", "m.wm", "fruit.csv") & {"numpy", "numba", "sklearn"} == {"numpy"}


def test_closed_pipe_ends_quietly(run):
    run("train", "fruit.csv", "-o", "m.wm", *QUICK)
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "predict", "m.wm", "fruit.csv"]
    ended = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_terminal_shows_the_time_left_and_ctrl_c_leaves_no_traceback_or_model(tmp_path):
    screen, terminal = pty.openpty()
    arguments = [*COMMAND, "train", "example:chess", "-o", tmp_path / "m.wm"]
    with subprocess.Popen(
        arguments,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        # A test runner in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b" left" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # How Linux reports that the other side has closed.
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert process.returncode == 130
    assert b"interrupted" in shown
    assert b"Traceback" not in shown
    assert not list(tmp_path.iterdir())


def test_chess_example_trains_on_5000_positions_and_tests_on_the_rest(run):
    report = json.loads(run("train", "example:chess", "--json").out)
    assert (report["rows"], report["features"], report["test"]["rows"]) == (5_000, 6, 23_056)
    assert report["test_score"] > 0.99
