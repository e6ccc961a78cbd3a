"""Pictures and HTML reports of fitted estimators. Drawing needs the ``plot`` extra."""

from skshift.display._attribution import AttributionDisplay
from skshift.display._divergence import DivergenceDisplay
from skshift.display._graph import GraphDisplay
from skshift.display._mechanism import MechanismDisplay
from skshift.display._report import (
    attribution_text,
    detection_text,
    write_attribution_report,
    write_detection_report,
)
from skshift.display._segment_breakdown import BreakdownDisplay
from skshift.display._segment_report import segment_text, write_segment_report
from skshift.display._segment_words import segment_name
from skshift.display._segments import SegmentDisplay
from skshift.display._stress_curves import StressCurveDisplay, StressMapDisplay
from skshift.display._stress_images import StressImageDisplay
from skshift.display._stress_ranks import StressComparisonDisplay, StressRankingDisplay
from skshift.display._stress_report import write_stress_report
from skshift.display._stress_weights import StressConcentrationDisplay, StressDistributionDisplay
from skshift.display._timeline import TimelineDisplay
from skshift.display._timeline_report import monitor_text, write_monitor_report
from skshift.display._waterfall import WaterfallDisplay

__all__ = [
    "AttributionDisplay",
    "BreakdownDisplay",
    "DivergenceDisplay",
    "GraphDisplay",
    "MechanismDisplay",
    "SegmentDisplay",
    "StressComparisonDisplay",
    "StressConcentrationDisplay",
    "StressCurveDisplay",
    "StressDistributionDisplay",
    "StressImageDisplay",
    "StressMapDisplay",
    "StressRankingDisplay",
    "TimelineDisplay",
    "WaterfallDisplay",
    "attribution_text",
    "detection_text",
    "monitor_text",
    "segment_name",
    "segment_text",
    "write_attribution_report",
    "write_detection_report",
    "write_monitor_report",
    "write_segment_report",
    "write_stress_report",
]
