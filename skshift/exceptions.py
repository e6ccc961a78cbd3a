"""The warnings and errors that are particular to skshift."""


class ExtrapolationWarning(UserWarning):
    """An answer rests on a mechanism at values of its parents where it was not seen."""


class OverlapError(ValueError):
    """The two samples overlap too little for a method that reweights one into the other."""
