"""The sdpimage command: thin wrappers that import the library only when they run."""
