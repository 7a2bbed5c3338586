"""Recordings, their windows and their wear states."""
