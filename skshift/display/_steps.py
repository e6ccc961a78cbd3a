"""The steps of a waterfall, for the picture and for the page."""

import math

import pandas as pd

from skshift.display._bars import largest_rows
from skshift.display._notation import Notation
from skshift.display._story import stands_out
from skshift.display._wording import with_interval


def waterfall_steps(
    summary: pd.DataFrame, max_nodes: int | None, notation: Notation, confidence_level: float
) -> pd.DataFrame:
    """The contributions that stand out, largest first, and then all the others as one.

    Each row has its name in ``node``, its figures as text in ``note``, and says if it ``is_noise``.
    """
    plays = ((summary["attribution"] != 0) | (summary["low"] < summary["high"])).to_numpy()
    playing = summary[plays]
    is_clear = (stands_out(summary, confidence_level) | summary["low"].isna()).to_numpy()[plays]
    steps = largest_rows(playing[is_clear], "attribution", max_nodes).to_dict("records")
    steps = [row | {"note": with_interval(row, notation), "is_noise": False} for row in steps]
    if len(noise := playing[~is_clear]):
        total, margin = noise["attribution"].sum(), ((noise["high"] - noise["low"]) / 2).max()
        row = {
            "node": noise.index[0]
            if len(noise) == 1
            else f"({len(noise)} {'others' if steps else 'columns'})",
            "attribution": total,
            "low": math.nan,
            "high": math.nan,
            "extrapolated": noise["extrapolated"].any(),
            "note": f"{notation.change(total, margin)}  (within noise)",
            "is_noise": True,
        }
        steps.append(row)
    columns = ["node", "attribution", "low", "high", "extrapolated", "note", "is_noise"]
    kinds = {"attribution": float, "low": float, "high": float, "extrapolated": bool}
    return pd.DataFrame(steps, columns=columns).astype(kinds | {"is_noise": bool})


def direction_words(better: int, as_groups: bool = False) -> tuple[str, str]:
    """What a legend calls a rise and a fall."""
    if better:
        return ("better", "worse") if better > 0 else ("worse", "better")
    return ("higher", "lower") if as_groups else ("raises", "lowers")
