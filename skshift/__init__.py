"""Why did this number change, and what if this mean moved?"""

from skshift._data import stack_samples

__all__ = ["stack_samples"]
