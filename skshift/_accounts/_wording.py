"""What the column ``detail`` says of an account."""

from collections.abc import Mapping
from dataclasses import replace

from skshift._comparison import Detection
from skshift._data import Name, Names

#: How a change reads.
SPOILED, SHIFTED, NEW_RULE = "spoiled measurement", "shifted population", "changed rule"
NEW_MODEL = "changed model: the same inputs get other predictions"
#: Why a column is not tested.
COMPUTED = "set aside: it is computed from the target"
SAME_MODEL = "taken to come from the same model, as a new one cannot be told from spoiled inputs"
#: Said of a column that may be a cause of the target, or its copy.
GIVES_AWAY = "it all but gives the target; if it was computed from that, its share is the target's"


def listed(names: Names) -> str:
    *first, last = map(repr, names)
    return " and ".join(filter(None, [", ".join(first), last]))


def joined(*parts: str, by: str = "; ") -> str:
    return by.join(filter(None, parts))


def details_of(detection: Detection) -> dict[Name, str]:
    return dict(zip(detection.nodes, detection.table["detail"], strict=True))


def with_cells(detection: Detection, column: str, cells: Mapping[Name, object]) -> Detection:
    """The detection with other values for some nodes, in one column of its table."""
    values = zip(detection.nodes, detection.table[column], strict=True)
    found = [cells.get(name, value) for name, value in values]
    return replace(detection, table=detection.table.assign(**{column: found}))
