"""What the two-sample displays share: a place to draw, and the results that they read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from sklearn.utils.validation import check_is_fitted

from skshift.display._style import new_axes, page_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


#: The inches that a phone shows at a legible size.
_PHONE_WIDTH = 4.5


class Display(ABC):
    """A picture of stored results, which can be drawn any number of times."""

    ax_: Any
    figure_: Any
    #: Inches across, for a picture that can be laid out at any width.
    _width = 8.0

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure, sized to what it shows.

        Returns
        -------
        self
            The display, with its ``ax_`` and ``figure_``.
        """
        self.ax_ = new_axes(ax, self._size())
        self.figure_ = self.ax_.figure
        self._draw(self.ax_)
        return self

    @abstractmethod
    def _size(self) -> tuple[float, float]:
        """The inches that the picture needs."""

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


def page_figure(display: Display) -> Any:
    """Draw a display for a report, outside pyplot, and if it can be, as narrow as a phone."""
    display._width = _PHONE_WIDTH
    return display.plot(page_axes(display._size())).figure_


def is_attributor(estimator: Any) -> bool:
    return hasattr(estimator, "attributions_")


def by_features(estimator: Any) -> bool:
    """Whether its graph was found in the data's change, and is no claim about causes."""
    return isinstance(estimator.graph, str) and estimator.graph == "features"


def require_fitted(estimator: Any, *results: str) -> None:
    """Refuse an estimator that is unfitted, or has none of these results."""
    owners = {
        "attributions_": "DistributionChangeAttributor",
        "changed_": "MechanismChangeDetector",
        "segments_": "SegmentExplainer",
        "timeline_": "MechanismChangeMonitor",
    }
    results = results or ("attributions_", "changed_")
    check_is_fitted(estimator)
    if not any(hasattr(estimator, result) for result in results):
        wanted = " or ".join(owners[result] for result in results)
        raise TypeError(f"estimator must be a {wanted}; got {type(estimator).__name__}.")
