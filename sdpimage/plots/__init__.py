"""Figures of results, in the style of scikit-learn's Displays."""
