"""The exercises' checks. They are part of the course kit: see adk_lessons/checks/."""

from adk_lessons.checks import TRIP, check, score_planner

__all__ = ["TRIP", "check", "score_planner"]
