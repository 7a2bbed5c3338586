"""What the names of files say about their cuts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from ..signals import Setting, plain

EVERY_FILE = "**/*"

_TOKEN = re.compile(r"\{([^{}/]+)\}|\*\*/|.", re.S)
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*", "?": "[^/]"}
_NUMBER = r"\d+(?:\.\d+)?"
_RESERVED = ("file", "start", "end", "joined_from")


class Pattern:
    """A path within a folder, with ``{fields}`` and the wildcards of a shell."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.fields: list[str] = []
        path = normalize("NFC", text).replace("\\", "/").removeprefix("./")
        self._regex = re.compile(_TOKEN.sub(self._translate, path), re.I)

    def _translate(self, token: re.Match[str]) -> str:
        if token[0] in "{}" or token[1] in _RESERVED:
            raise ValueError(
                f"The pattern {self.text} cannot have {token[0]} there. It should look "
                "like {tool}/{tool}_cut{order}.csv."
            )
        if (name := token[1]) is None:
            return _WILDCARDS.get(token[0], re.escape(token[0]))
        if name in self.fields:
            return f"(?P=f{self.fields.index(name)})"
        self.fields.append(name)
        body = _NUMBER if name in ("order", "wear", "sample_rate") else "[^/]+?"
        return f"(?P<f{len(self.fields) - 1}>{body})"

    def match(self, name: str) -> dict[str, Setting] | None:
        """Return the fields of a path that has forward slashes, or None."""
        if not (found := self._regex.fullmatch(normalize("NFC", name))):
            return None
        return {
            field: text
            if field in ("tool", "group", "label") or not re.fullmatch(_NUMBER, text)
            else float(text)
            for field, text in zip(self.fields, found.groups(), strict=True)
        }


def walk(folder: Path) -> Iterator[str]:
    """Yield the files in a folder and its subfolders, as relative paths."""
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {folder}.")
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if is_shown(name)]
        prefix = Path(parent).relative_to(folder)
        yield from ((prefix / name).as_posix() for name in files if is_shown(name))


def is_shown(name: str) -> bool:
    """Tell whether a path is neither hidden nor a spreadsheet program's lock."""
    return not any(part.startswith((".", "~$")) for part in name.split("/"))


def tool_key(tool: str) -> str:
    """Return a tool's name without what differs between a file and a spreadsheet."""
    return re.sub(r"(?<![\d.])0+(?=\d)", "", plain(tool))


def natural(name: str) -> list[str | int]:
    """Return a key that sorts cut9 before cut10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
