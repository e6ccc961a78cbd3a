"""The peers' side of ``peers.run_peer``: read a call, time it, and write back its result."""

import os
import pickle
import sys
import time
from importlib import import_module
from pathlib import Path


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    exchange = Path(sys.argv[1])
    module, name, args, kwargs, warm_up = pickle.loads(exchange.read_bytes())
    function = getattr(import_module(module), name)
    if warm_up is not None:
        function(*warm_up, **kwargs)
    start = time.perf_counter()
    result = function(*args, **kwargs)
    exchange.write_bytes(pickle.dumps((result, time.perf_counter() - start)))


if __name__ == "__main__":
    main()
