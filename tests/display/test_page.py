import re
from base64 import b64decode
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd

from skshift.display._page import Section, write_page
from skshift.display._style import label_text, page_axes

MARKUP = '"><script>alert(1)</script>'


def written(tmp_path, *sections):
    write_page(tmp_path / "page.html", MARKUP, [MARKUP], sections, [MARKUP])
    return (tmp_path / "page.html").read_text(encoding="utf-8")


def test_every_text_is_escaped(tmp_path):
    table = pd.DataFrame({MARKUP: [MARKUP]})
    page = written(tmp_path, Section(MARKUP, MARKUP, page_axes().figure, table))
    assert "<script" not in page
    assert page.count("&quot;&gt;&lt;script&gt;") == 10


def test_figures_are_embedded_with_their_labels_as_text(tmp_path):
    ax, settings = page_axes(), dict(matplotlib.rcParams)
    ax.set_title(label_text("<b> $a$ 収入"))
    page = written(tmp_path, Section("Picture", figure=ax.figure))
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', page)
    image = ElementTree.fromstring(b64decode(source.removeprefix("data:image/svg+xml;base64,")))
    assert "<b> $a$ 収入" in list(image.itertext())
    assert dict(matplotlib.rcParams) == settings


def test_cells_are_written_for_reading(tmp_path):
    table = pd.DataFrame({"x": [1234.56, np.nan], "ok": [True, False], "name": [("a", 1), None]})
    cells = re.findall("<td[^>]*>(.*?)</td>", written(tmp_path, Section("Table", table=table)))
    assert cells == ["1,235", "yes", "(&#x27;a&#x27;, 1)", "–", "no", "–"]
