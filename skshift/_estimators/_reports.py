"""The methods by which each estimator draws and reports. ``display`` does the work."""

from os import PathLike
from typing import TYPE_CHECKING

from skshift import display
from skshift._types import LabelsLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class AttributionReports:
    """For the attributor."""

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
        as_groups: bool | None = None,
    ) -> display.WaterfallDisplay:
        """Draw a waterfall from the old value to the new.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels, as_groups
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        skshift.display.WaterfallDisplay
            The display, with its ``figure_`` and ``ax_``.
        """
        return display.WaterfallDisplay.from_estimator(
            self, ax=ax, title=title, unit=unit, labels=labels, as_groups=as_groups
        )

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
        as_groups: bool | None = None,
    ) -> str | None:
        """Write the answer as one self-contained page.

        Parameters
        ----------
        path : str or path, default=None
            The file to write.
        title, unit, labels, as_groups
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str or None
            The page, if there is no ``path``.
        """
        return display.write_attribution_report(
            self, path, title=title, unit=unit, labels=labels, as_groups=as_groups
        )

    def to_text(
        self,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
        as_groups: bool | None = None,
    ) -> str:
        """Return the page's opening as plain text, for a message.

        Parameters
        ----------
        title, unit, labels, as_groups
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str
            One sentence a line.
        """
        return display.attribution_text(self, title, unit, labels, as_groups)


class DetectionReports:
    """For the detector."""

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        title: str | None = None,
        labels: LabelsLike | None = None,
    ) -> display.GraphDisplay:
        """Draw the graph, coloured by what changed.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        skshift.display.GraphDisplay
            The display, with its ``figure_`` and ``ax_``.
        """
        return display.GraphDisplay.from_estimator(self, ax=ax, title=title, labels=labels)

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str | None = None,
        labels: LabelsLike | None = None,
    ) -> str | None:
        """Write the answer as one self-contained page.

        Parameters
        ----------
        path : str or path, default=None
            The file to write.
        title, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str or None
            The page, if there is no ``path``.
        """
        return display.write_detection_report(self, path, title=title, labels=labels)

    def to_text(
        self,
        *,
        title: str | None = None,
        labels: LabelsLike | None = None,
    ) -> str:
        """Return the page's opening as plain text, for a message.

        Parameters
        ----------
        title, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str
            One sentence a line.
        """
        return display.detection_text(self, title, labels)


class MonitorReports:
    """For the monitor."""

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> display.TimelineDisplay:
        """Draw the target and its contributions by period, above a map of what changed when.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        skshift.display.TimelineDisplay
            The display, with its ``figure_`` and ``ax_``.
        """
        return display.TimelineDisplay.from_estimator(
            self, ax=ax, title=title, unit=unit, labels=labels
        )

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> str | None:
        """Write the answer as one self-contained page.

        Parameters
        ----------
        path : str or path, default=None
            The file to write.
        title, unit, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str or None
            The page, if there is no ``path``.
        """
        return display.write_monitor_report(self, path, title=title, unit=unit, labels=labels)

    def to_text(
        self,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> str:
        """Return the page's opening as plain text, for a message.

        Parameters
        ----------
        title, unit, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str
            One sentence a line.
        """
        return display.monitor_text(self, title, unit, labels)


class SegmentReports:
    """For the segment explainer."""

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> display.SegmentDisplay:
        """Draw each segment's contribution, and the rest of the change.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.
        title, unit, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        skshift.display.SegmentDisplay
            The display, with its ``figure_`` and ``ax_``.
        """
        return display.SegmentDisplay.from_estimator(
            self, ax=ax, title=title, unit=unit, labels=labels
        )

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> str | None:
        """Write the answer as one self-contained page.

        Parameters
        ----------
        path : str or path, default=None
            The file to write.
        title, unit, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str or None
            The page, if there is no ``path``.
        """
        return display.write_segment_report(self, path, title=title, unit=unit, labels=labels)

    def to_text(
        self,
        *,
        title: str | None = None,
        unit: str | None = None,
        labels: LabelsLike | None = None,
    ) -> str:
        """Return the page's opening as plain text, for a message.

        Parameters
        ----------
        title, unit, labels
            As for :func:`~skshift.display.write_attribution_report`.

        Returns
        -------
        str
            One sentence a line.
        """
        return display.segment_text(self, title, unit, labels)
