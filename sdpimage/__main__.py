"""Run the command line as ``python -m sdpimage``."""

from .cli._app import app

if __name__ == "__main__":
    app(prog_name="sdpimage")
