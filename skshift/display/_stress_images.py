"""The picture of a stress test on images: a map of pixels for each class."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from math import ceil
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skshift._data import Floats, require_columns
from skshift.display._stress_tables import StressResults
from skshift.display._style import label_texts, new_axes, theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The maps that are drawn, and how many stand side by side.
_MAX_MAPS, _MAPS_A_ROW = 20, 5


class StressImageDisplay:
    """How each output changes as each pixel goes from its low mean to its high one.

    All maps share one colour scale. Channels are averaged.

    Parameters
    ----------
    maps : dict
        An explainer's ``influence_maps_``, or some of them.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    images_ : list of AxesImage
        One for each map.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skshift import MeanStressExplainer
    >>> from skshift.display import StressImageDisplay
    >>> digits = load_digits()
    >>> stress = MeanStressExplainer(n_taus=3).fit(digits.images, digits.target == 0)
    >>> StressImageDisplay.from_estimator(stress).images_[0].get_array().shape
    (8, 8)
    """

    def __init__(self, maps: Mapping[Hashable, Floats]) -> None:
        self.maps = maps

    @classmethod
    def from_estimator(
        cls,
        estimator: StressResults,
        *,
        labels: Sequence[Hashable] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the maps of an explainer that was fitted on images.

        Parameters
        ----------
        estimator : MeanStressExplainer
            The fitted explainer.
        labels : list, default=None
            The outputs to draw; by default the first 20.
        ax : matplotlib Axes, default=None
            Where to draw all the maps, side by side.

        Returns
        -------
        StressImageDisplay
            The drawn display.
        """
        check_is_fitted(estimator)
        maps = estimator.influence_maps_
        if not maps:
            raise ValueError("There are no maps: fit on images, (n, height, width[, channels]).")
        if labels is not None:
            require_columns(labels, maps, "`labels`")
        return cls({label: maps[label] for label in (maps if labels is None else labels)}).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        labels = list(self.maps)[:_MAX_MAPS]
        maps = [np.ma.masked_invalid(np.atleast_3d(self.maps[one])).mean(axis=2) for one in labels]
        across, down = min(len(maps), _MAPS_A_ROW), ceil(len(maps) / _MAPS_A_ROW)
        ax = new_axes(ax, (1.7 * max(across, 2) + 1.5, 2.0 * max(down, 1.6)))
        limit = max(np.abs(one.filled(0)).max() for one in maps) or 1.0
        height, width = maps[0].shape
        self.images_ = []
        for at, (one, name) in enumerate(zip(maps, label_texts(labels, 18), strict=True)):
            left, top = 1.1 * width * (at % across), 1.25 * height * (at // across)
            extent = (left, left + width, top + height, top)
            ax.fill_between(extent[:2], *extent[2:], color=theme(ax).faint, linewidth=0, zorder=-1)
            style = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "interpolation": "nearest"}
            self.images_.append(ax.imshow(one, extent=extent, **style))
            ax.text(left + width / 2, top - 0.03 * height, name, ha="center", va="bottom")
        ax.set(
            xlim=(0, (1.1 * across - 0.1) * width),
            ylim=((1.25 * down - 0.25) * height, -0.2 * height),
        )
        ax.set_axis_off()
        if len(labels) < len(self.maps):
            note = f"{len(labels)} of {len(self.maps):,} outputs"
            ax.set_title(note, fontsize=9, color=theme(ax).muted, loc="right")
        ax.figure.colorbar(self.images_[0], ax=ax, shrink=0.8, label="change from tau −1 to +1")
        self.ax_, self.figure_ = ax, ax.figure
        return self
