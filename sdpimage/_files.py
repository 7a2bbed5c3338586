"""Writing a file without ever leaving half of one."""

import os
import shutil
from pathlib import Path
from uuid import uuid4


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step, so that a crash leaves the old one as it was."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {path}: there is no folder {target.parent}."
        )
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not an ordinary file.")
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
