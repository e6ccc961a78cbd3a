"""Pictures and HTML reports of fitted estimators. Drawing needs the ``plot`` extra."""

__all__: list[str] = []
