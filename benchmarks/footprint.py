"""What a fresh process costs: start-up, compiling, whole commands and peak memory."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import joblib

import widemargin
from benchmarks import datasets, fit_cases, search_cases, searches
from benchmarks.datasets import Data
from benchmarks.report import Row, Suite, duration
from benchmarks.timing import timed

SEEDS = range(5)
BUDGET_MB = 500
# What the interpreter, the libraries and the solver's vectors may take.
OVERHEAD_MB = 400
MB = 2**20

# Linux's VmHWM starts afresh with the program; getrusage would count the parent's memory too.
FIT_AND_REPORT_PEAK = """
import pathlib, re, sys, joblib
model, X, y = joblib.load(sys.argv[1])
model.fit(X, y)
status = pathlib.Path("/proc/self/status").read_text()
print(re.search(r"VmHWM:\\s*(\\d+)", status)[1], model.score(X[:1000], y[:1000]))
"""


def command(*arguments: object, **environment: str) -> tuple[float, str, str]:
    """Run `widemargin` once in an empty folder: its seconds, standard output and standard error."""
    words = [str(word) for word in (Path(sys.executable).with_name("widemargin"), *arguments)]
    with TemporaryDirectory() as folder:
        start = perf_counter()
        run = subprocess.run(
            words, cwd=folder, env=os.environ | environment, capture_output=True, text=True
        )
        seconds = perf_counter() - start
    if run.returncode:
        raise ChildProcessError(f"{' '.join(words)} failed: {run.stderr}")
    return seconds, run.stdout, run.stderr


def peak(model: Any, data: Data) -> tuple[float, str]:
    """The peak resident megabytes of a fresh process that fits `model`, and its score in words."""
    with TemporaryDirectory() as folder:
        job = Path(folder) / "job.joblib"
        joblib.dump((model, *data), job)
        output = subprocess.check_output([sys.executable, "-c", FIT_AND_REPORT_PEAK, job])
    kilobytes, score = map(float, output.split())
    return kilobytes * 1024 / MB, f"{score:.4f} on 1,000 training rows"


def show_help(reuse: bool) -> Row:
    seconds, _ = timed(lambda: command("--help"))
    return {"Measure": "`widemargin --help`", "Result": duration(seconds)}


def compile_time(reuse: bool) -> Row:
    with TemporaryDirectory() as cache:
        first, second = (command("train", "example:chess", NUMBA_CACHE_DIR=cache) for _ in range(2))
    said = ["yes" if "compil" in notes.lower() else "no" for *_, notes in (first, second)]
    return {
        "Measure": "Compiling: a first `train example:chess` less a second",
        "Result": duration(first[0] - second[0]),
        "Answer": f"says that it compiles: first run {said[0]}, second run {said[1]}",
    }


def search_memory(reuse: bool) -> Row:
    searches.warm_up()
    chess = search_cases.GRID["chess"]
    megabytes, score = peak(chess.ours(), chess.load())
    measure = f"Peak memory of the standard grid on {chess.title}"
    return {"Measure": measure, "Result": f"{megabytes:,.0f} MB", "Answer": score}


def train_chess(reuse: bool) -> Row:
    searches.warm_up()
    runs = [command("train", "example:chess", "--json", "--seed", seed) for seed in SEEDS]
    scores = [json.loads(output)["test_score"] for _, output, _ in runs]
    return {
        "Measure": f"`train example:chess`, {len(SEEDS)} seeds",
        "Result": duration(median(seconds for seconds, *_ in runs)),
        "Answer": f"mean test score {mean(scores):.4f} ({min(scores):.4f} to {max(scores):.4f})",
    }


def train_file(train: str, test: str, reuse: bool) -> Row:
    searches.warm_up()
    folder = datasets.path("libsvm")
    seconds, output, _ = command("train", folder / train, "--test", folder / test, "--json")
    return {
        "Measure": f"`train {train} --test {test}`",
        "Result": duration(seconds),
        "Answer": f"test score {json.loads(output)['test_score']:.4f}",
    }


def fit_memory(title: str, load: Callable[[], Data], params: dict[str, Any], reuse: bool) -> Row:
    data = load()
    # A small budget on a few rows compiles the same loops, so no compiler is in the figure.
    widemargin.SVC(**params, cache_size=4).fit(*data.subset(3000))
    megabytes, score = peak(widemargin.SVC(**params, cache_size=BUDGET_MB), data)
    size = data.X.nbytes / MB
    return {
        "Data": title,
        "Size": f"{size:,.0f} MB",
        "Peak": f"{megabytes:,.0f} MB",
        "Allowed": f"{2 * size + BUDGET_MB + OVERHEAD_MB:,.0f} MB",
        "Score": score,
    }


SUITES = {
    "startup": Suite(
        {
            "help": show_help,
            "compile": compile_time,
            "memory": search_memory,
            "chess": train_chess,
            "svmguide1": partial(train_file, "svmguide1", "svmguide1.t"),
            "a9a": partial(train_file, "a9a.gz", "a9a.t.gz"),
        },
        "Wall time and peak resident memory of fresh processes, imports included.",
    ),
    "memory": Suite(
        {
            "mnist": partial(
                fit_memory, "MNIST (60,000)", datasets.mnist, fit_cases.FITS["mnist"].params
            ),
            "generated": partial(
                fit_memory,
                "generated (500,000 x 20)",
                lambda: datasets.generated(500_000, class_sep=2, flip_y=0).standardised(),
                {"C": 1, "gamma": 0.05},
            ),
        },
        f"Peak resident memory of a fresh process that fits `SVC(cache_size={BUDGET_MB})`. "
        f"Allowed is two copies of the data, that budget and {OVERHEAD_MB} MB.",
    ),
}
