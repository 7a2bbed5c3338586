"""Judging estimators on groups that they have never seen."""
