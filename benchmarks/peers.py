"""What every benchmark shares: one core, the peers' own environment, and printed tables.

The peers pin versions that skshift does not, so they run in another interpreter. It is
created in ``benchmarks/.peers`` on first use, unless ``SKSHIFT_PEER_PYTHON`` names one.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pandas as pd

HERE = Path(__file__).resolve().parent
REQUIREMENTS = HERE / "requirements.txt"
_THREAD_COUNTS = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
]
# These keep OpenBLAS from choosing the kernels that suit the processor.
_BLAS_OVERRIDES = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]


def _plain_environment():
    kept = {name: value for name, value in os.environ.items() if name not in _BLAS_OVERRIDES}
    return kept | dict.fromkeys(_THREAD_COUNTS, "1")


def use_one_core(*, pin=True):
    """Put this benchmark on one core and one thread. Call it first in ``main``.

    BLAS reads its settings when it is loaded, so the program starts again if they differ.
    ``pin=False`` leaves the other cores to worker processes, for a study of ``n_jobs``.
    """
    if pin and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    environment = _plain_environment()
    if environment != dict(os.environ):
        sys.stdout.flush()
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def peer_python():
    """Return the peers' interpreter, installing them if their requirements have changed."""
    if named := os.environ.get("SKSHIFT_PEER_PYTHON"):
        return named
    folder = HERE / ".peers"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        print(f"Installing the peers into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True)
        installed.write_text(REQUIREMENTS.read_text())
    return str(python)


def own_python(topic):
    """The interpreter of peers that need an environment of their own, installed on first use.

    ``SKSHIFT_<TOPIC>_PYTHON`` may name one instead.
    """
    if named := os.environ.get(f"SKSHIFT_{topic.upper()}_PYTHON"):
        return named
    folder = HERE / ".cache" / f"{topic}_peers"
    python, wanted = folder / "bin" / "python", HERE / f"{topic}_requirements.txt"
    if not (folder / wanted.name).exists():
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", wanted], check=True)
        (folder / wanted.name).write_text(wanted.read_text())
    return python


def run_peer(module, function, *args, warm_up=None, **kwargs):
    """Call ``module.function(*args, **kwargs)`` among the peers; return (result, seconds).

    `module` is a dotted name such as ``"benchmarks.peer_dowhy"``, and cannot import skshift.
    Arguments and the result are pickled between versions of pandas, so keep them to builtins
    and NumPy arrays. Imports are not timed, nor is a first call on the tuple `warm_up`.
    """
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "call.pickle"
        exchange.write_bytes(pickle.dumps((module, function, args, kwargs, warm_up)))
        command = [peer_python(), "-m", "benchmarks.peer_runner", exchange]
        subprocess.run(command, check=True, cwd=HERE.parent, env=_plain_environment())
        return pickle.loads(exchange.read_bytes())


def plain_columns(frame):
    """Return a table as a dict of lists, which any version of pandas can read."""
    return frame.to_dict("list")


def print_table(rows, title=""):
    """Print a DataFrame or a list of dicts, without an index, to four significant digits."""
    text = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format=_format_number)
    print(f"\n{title}\n{text}" if title else text, flush=True)


def _format_number(value):
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
