"""The share of single faults that the default tests catch.

    python -m benchmarks.faults [--nearest] [--only 3 17] [--no-check]

Each fault of ``benchmarks.fault_list`` is made alone, in a copy of the checkout that has no
``../shared``. The tests nearest to it run first, and the first failure ends the run. A survivor
costs the whole suite, about six minutes, or about one with ``--nearest``.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.fault_list import FAULTS, Fault

ROOT = Path(__file__).resolve().parents[1]
NOT_COPIED = shutil.ignore_patterns(".*", "__pycache__", "_build", "auto_examples", "generated")

CHANGE = "oracles/test_two_sample_intervals.py"
LINEAR, TABLES = "oracles/test_linear_attributions.py", "oracles/test_table_attributions.py"
INTERVALS, BALANCE = "attribution/test_intervals.py", "attribution/test_balance.py"
CHECKS, OVERLAP = "attribution/test_checks.py", "attribution/test_overlap.py"
TERMS, WEIGHTINGS = "oracles/test_error_terms.py", "oracles/test_weightings.py"
ROBUST = [WEIGHTINGS, "oracles/test_robust_scores.py", INTERVALS, "attribution/test_robust.py"]
PVALUES = ["oracles/test_decisions.py", "oracles/test_pvalues.py", "independence"]
STRESSED = ["oracles/test_small_stress_samples.py", "oracles/test_stressed_values.py"]
#: The paths within ``tests`` that run first, by the first key that a fault's file starts with.
NEAREST = {
    "_attribution/_attribute": [BALANCE, CHECKS, INTERVALS],
    "_attribution/_bootstrap": [INTERVALS, BALANCE, TABLES],
    "_attribution/_change": [CHANGE],
    "_attribution/_robust": ROBUST,
    "_attribution/_stages": ROBUST,
    "_attribution/_totals": [TERMS, CHANGE, TABLES],
    "_attribution": [TERMS, INTERVALS, CHECKS, BALANCE, LINEAR],
    "_causal": [WEIGHTINGS, "causal", INTERVALS, TABLES],
    "_comparison": [*PVALUES, "attribution/test_orientations.py", OVERLAP],
    "_data": [WEIGHTINGS, "data", CHANGE, INTERVALS, "independence/test_weights_and_groups.py"],
    "_independence": PVALUES,
    "_learners": [TERMS, WEIGHTINGS, "learners", INTERVALS, LINEAR],
    "_numerics": [TERMS, CHANGE, LINEAR, TABLES, INTERVALS, OVERLAP, BALANCE, CHECKS],
    "_overlap/_area": [WEIGHTINGS, *PVALUES, "attribution/test_robust.py"],
    "_overlap": [WEIGHTINGS, OVERLAP, CHECKS, INTERVALS, BALANCE],
    "_tilting": [*STRESSED, "tilting", "stress"],
}


def nearest(fault: Fault) -> list[str]:
    paths = next(paths for start, paths in NEAREST.items() if fault.file.startswith(start))
    return [f"tests/{path}" for path in paths]


def with_fault(source: str, fault: Fault) -> str:
    """The changed source. A fault that has no one place, or that does not compile, is refused."""
    if (count := source.count(fault.old)) != 1:
        raise SystemExit(f"{fault.file} holds {fault.old!r} {count} times, and must hold it once.")
    changed = source.replace(fault.old, fault.new)
    compile(changed, fault.file, "exec")
    return changed


def first_failure(copy: Path, arguments: list[str]) -> str | None:
    """The first test that fails, or None. A run that goes wrong in any other way is no catch."""
    command = [sys.executable, "-m", "pytest", "-x", "-q", "--tb=no", "-rfE", *arguments]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment = os.environ | threads | {"PYTHONPATH": str(copy)}
    run = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    if run.returncode == 0:
        return None
    failure = re.search(r"^(?:FAILED|ERROR) (\S+::.*?)(?: - .*)?$", run.stdout, re.MULTILINE)
    if run.returncode != 1 or failure is None:
        raise SystemExit(f"pytest ended with {run.returncode}:\n{run.stdout}{run.stderr}")
    return failure[1]


def catcher(copy: Path, fault: Fault, only_nearest: bool) -> str | None:
    """The first test that fails with this fault in the copy, or None if it survives."""
    path, first = copy / "skshift" / fault.file, nearest(fault)
    source = path.read_text("utf-8")
    path.write_text(with_fault(source, fault), "utf-8")
    try:
        failure = first_failure(copy, first)
        if failure or only_nearest:
            return failure
        return first_failure(copy, [f"--ignore={each}" for each in first])
    finally:
        path.write_text(source, "utf-8")


def main() -> None:
    listed = dict(enumerate(((kind, each) for kind in FAULTS for each in FAULTS[kind]), start=1))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nearest", action="store_true", help="stop after the nearest tests")
    parser.add_argument("--only", type=int, nargs="+", choices=listed, metavar="NUMBER")
    parser.add_argument("--no-check", action="store_true", help="trust that the tests pass as is")
    options = parser.parse_args()
    chosen = {number: listed[number] for number in options.only or listed}
    for _, fault in chosen.values():
        with_fault((ROOT / "skshift" / fault.file).read_text("utf-8"), fault)

    caught: dict[str, list[bool]] = {}
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(ROOT, Path(folder) / "checkout", ignore=NOT_COPIED)
        used = sorted({path for _, fault in chosen.values() for path in nearest(fault)})
        if not options.no_check and (failure := first_failure(copy, used * options.nearest)):
            raise SystemExit(f"{failure} fails without any fault.")
        for number, (kind, fault) in chosen.items():
            failure = catcher(copy, fault, options.nearest)
            caught.setdefault(kind, []).append(failure is not None)
            verdict = f"caught by {failure}" if failure else "SURVIVED"
            print(f"{number:3} {fault.file}: {fault.breaks}\n    {verdict}", flush=True)
    caught["all"] = [each for results in caught.values() for each in results]
    for kind, results in caught.items():
        print(f"{kind}: {sum(results)} of {len(results)} caught, {sum(results) / len(results):.0%}")


if __name__ == "__main__":
    main()
