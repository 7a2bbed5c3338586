"""Showing a result's table in a terminal, a notebook and a paper."""

from abc import ABC, abstractmethod

import pandas as pd

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "²": r"$^2$",
    "\n": " ",
}


class Tabular(ABC):
    """A result that is shown as its `table`."""

    @abstractmethod
    def table(self, digits: int = 3) -> pd.DataFrame:
        """Return the summary as text."""

    def to_latex(self, digits: int = 3) -> str:
        """Return `table` as a LaTeX ``tabular``, which needs no package.

        Parameters
        ----------
        digits : int, default=3
            Decimal places.

        Returns
        -------
        str
        """
        table = self.table(digits).reset_index()
        header = [str(name).replace("_", " ") for name in table]
        escape = str.maketrans(_LATEX)
        top, *rows = (
            " & ".join(str(cell).translate(escape) for cell in row) + r" \\"
            for row in [header, *table.to_numpy().tolist()]
        )
        begin = f"\\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
        lines = [begin, r"\hline", top, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        return str(self.table().to_string())

    def _repr_html_(self) -> str:
        return str(self.table().to_html())
