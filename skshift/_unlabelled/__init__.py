"""A statistic of rows whose outcomes are not known yet, if the rule behind those is unchanged."""

from skshift._unlabelled._estimate import Unlabelled, estimate_without_labels, lacks_labels

__all__ = ["Unlabelled", "estimate_without_labels", "lacks_labels"]
