"""Suites, their rows, and the Markdown tables that they become."""

import os
import platform
import re
from collections.abc import Callable, Mapping
from importlib.metadata import distributions
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from threadpoolctl import threadpool_info  # type: ignore[import-untyped]

Row = dict[str, object]

PACKAGES = "widemargin numpy numba scikit-learn scikit-learn-intelex libsvm-official"


class Suite(NamedTuple):
    """Named cases, each called with whether rivals' kept results may be reused."""

    cases: Mapping[str, Callable[[bool], Row]]
    note: str
    outside_mean: tuple[str, ...] = ()


class Ratio(float):
    """A ratio of times. A column of them gets a geometric mean."""

    def __str__(self) -> str:
        return f"{self:.2f}x" if self < 10 else f"{self:.1f}x"


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def line(row: Row) -> str:
    return "; ".join(f"{column}: {value}" for column, value in row.items())


def table(suite: Suite, rows: Mapping[str, Row], reused: bool) -> str:
    body = list(rows.values())
    columns = list(dict.fromkeys(column for row in body for column in row))
    counted = [row for case, row in rows.items() if case not in suite.outside_mean]
    means: Row = {}
    for column in columns:
        ratios = [value for row in counted if isinstance(value := row.get(column), Ratio)]
        if len(ratios) > 1:
            means[column] = f"**{Ratio(geometric_mean(ratios))}**"
    if means:
        without = "".join(f", without {case}" for case in suite.outside_mean)
        body.append({columns[0]: f"**Geometric mean**{without}", **means})
    cells = [columns, ["---"] * len(columns)]
    cells += [[str(row.get(column, "")) for column in columns] for row in body]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in cells)
    kept = " Rivals' results may come from an earlier run (`--reuse`)." if reused else ""
    return f"{lines}\n\n{suite.note}{kept}\n\n{machine()}"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    libraries = {
        f"{library['internal_api']} ({library.get('architecture')} kernel)"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    versions = [
        f"{name} {found.version}"
        for name in PACKAGES.split()
        if (found := next(iter(distributions(name=name)), None))
    ]
    return (
        f"{model[1] if model else platform.processor()}, {os.cpu_count()} cores; "
        f"{', '.join(sorted(libraries))}; Python {platform.python_version()}, "
        f"{', '.join(versions)}."
    )


def publish(page: Path, name: str, text: str) -> None:
    """Replace what stands between the suite's markers, adding them at the end if need be."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    content = page.read_text("utf-8") if page.exists() else ""
    if opening not in content:
        content += f"\n{opening}{closing}\n"
    before, rest = content.split(opening)
    _, after = rest.split(closing)
    page.write_text(f"{before}{opening}\n{text}\n{closing}{after}", "utf-8")
