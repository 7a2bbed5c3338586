"""Estimators that judge whole recordings."""
