"""Recordings from files and from the milling simulator."""
