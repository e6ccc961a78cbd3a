import io
import sys

import pytest

from skshift import MechanismChangeDetector, _progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "parameters", "shown"),
    [
        (Terminal, 0, {}, True),
        (Terminal, 3600, {}, False),
        (Terminal, 0, {"verbose": False}, False),
        (io.StringIO, 0, {}, False),
        (io.StringIO, 3600, {"verbose": True}, True),
    ],
)
def test_bars_show_to_someone_who_waits(chain, monkeypatch, stream, patience, parameters, shown):
    monkeypatch.setattr(_progress, "_PATIENCE", patience)
    monkeypatch.setattr(sys, "stderr", stream())
    MechanismChangeDetector("a -> b", **parameters).fit(*chain(100))
    assert ("Testing mechanisms" in sys.stderr.getvalue()) == shown
