"""Time widemargin beside its rivals, on the data sets in the folder WIDEMARGIN_DATA."""

import argparse
import os
import sys
import traceback
from pathlib import Path

from benchmarks import fit_cases, footprint, report, search_cases

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
SUITES = search_cases.SUITES | fit_cases.SUITES | footprint.SUITES


def parse() -> argparse.Namespace:
    listing = "\n".join(f"{name}: {' '.join(suite.cases)}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"suites and their cases:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("choices", nargs="*", metavar="SUITE[:CASE]", default=list(SUITES))
    parser.add_argument("--reuse", action="store_true", help="use rivals' last results, if kept")
    parser.add_argument("--write", action="store_true", help=f"put whole suites in {PAGE.name}")
    options = parser.parse_args()
    for choice in options.choices:
        name, _, case = choice.partition(":")
        if name not in SUITES or (case and case not in SUITES[name].cases):
            parser.error(f"there is no {choice}; choose from\n{listing}")
    if not os.environ.get("WIDEMARGIN_DATA"):
        parser.error("set WIDEMARGIN_DATA to the folder that docs/datasets.md describes")
    return options


def main() -> int:
    options = parse()
    failed = False
    for choice in options.choices:
        name, _, only = choice.partition(":")
        suite, rows = SUITES[name], {}
        for case in [only] if only else suite.cases:
            try:
                rows[case] = suite.cases[case](options.reuse)
            except Exception:  # One broken case must not cost the rest of a long run.
                traceback.print_exc()
                failed = True
            else:
                print(f"{name}:{case}  {report.line(rows[case])}", flush=True)
        if len(rows) == len(suite.cases):
            table = report.table(suite, rows, options.reuse)
            print(f"\n{table}\n", flush=True)
            if options.write:
                report.publish(PAGE, name, table)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
