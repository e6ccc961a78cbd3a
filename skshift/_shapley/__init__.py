"""Shapley values of any game, as a linear map of the values of chosen coalitions."""

from skshift._shapley._plan import CoalitionPlan, plan_coalitions

__all__ = ["CoalitionPlan", "plan_coalitions"]
