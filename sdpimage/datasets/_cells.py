"""What a cell of a table holds: a number, a time, a word or a unit."""

import re

#: A number whose mark may be a thousands separator.
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")
#: What a spreadsheet shows in place of a result, such as #REF! and #N/A.
ERROR = re.compile(r"#(?:N/[AV]|[A-Z/0]{3,}[!?])")
#: The labels of rows that sum a table up.
SUMMARY = re.compile(
    r"((\S+ )?(sub)?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|std|rms"
    r"|count|summe|gesamt|mittelwert|итого|[合总總][计計])[.:]?",
    re.IGNORECASE,
)

_NO_VALUE = re.compile(rf"[+-]?(?i:nan|inf(inity)?)|{ERROR.pattern}")
_STAMP = re.compile(
    r"\d{1,4}([-/.])(\d\d?|[A-Za-z]{3})\1\d{1,4}([ T_,].*)?"
    r"|(\D{0,9}\d[\w ,-]{0,20}[ T])?\d+:\d\d([:.,]\d+)*( ?[\w+:]{1,6})?"
)
_NAME_AND_UNIT = re.compile(
    r"(.*?)\s*(?:\[([^\[\]]*)\]|[(\uff08]([^()]*)[)\uff09])", re.DOTALL
)
_SYMBOL = (
    r"(?:(?:da|[GMkhcdmµμun])?(?:s|m|g|N|Nm|V|A|W|J|Pa|Hz|bar|ε|Ω|rad|l|gf)"
    r"|[°º]\w?|%|‰|(?i:deg ?[cf]?|rpm|db|psi|lbf?|in|min|rev|g|k|c"
    r"|(?:milli|micro|nano|m|u)?sec(?:ond)?s?|minutes?|hours?|h"
    r"|(?:volt|newton|amp|ampere|count|strain|ustrain)s?))(?:\^?-?\d|[²³])?"
)
_UNIT = re.compile(rf"(?:1/)?{_SYMBOL}(?:[ .·*/-]{_SYMBOL})*")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return NUMBER.fullmatch(cell) is not None


def kind_of(cell: str) -> str:
    """Return "n" for a number, "t" for a date or time, "w" for words, or " "."""
    if not cell:
        return " "
    if is_number(cell) or _NO_VALUE.fullmatch(cell):
        return "n"
    return "t" if _STAMP.fullmatch(cell) else "w"


def shape_of(row: list[str]) -> str:
    """Return the kinds of a row's cells, up to the last one that is filled."""
    return "".join(map(kind_of, row)).rstrip()


def split_unit(name: str) -> tuple[str, str]:
    """Return what stands before the brackets that end a name, and what is in them."""
    match = _NAME_AND_UNIT.fullmatch(name)
    unit = (match[2] or match[3] or "").strip() if match else ""
    return (match[1], unit) if match and not unit.isdecimal() else (name, "")


def bare_unit(cell: str) -> str:
    """Return the unit in a cell such as "N", "[N]", "V (Voltage)" or "-"."""
    before, inside = split_unit(cell)
    unit = before or inside
    return "" if unit.lower() in ("-", "none") else unit


def is_symbol(unit: str) -> bool:
    """Tell whether a unit is built of common symbols. Many a true unit is not."""
    return _UNIT.fullmatch(unit) is not None


def unit_in(name: str) -> str:
    """Return the unit that ends a name, and "" for a remark as in "Force (left)"."""
    unit = bare_unit(split_unit(name)[1])
    is_remark = (
        unit.replace(" ", "").isalpha() and unit.isascii() and not is_symbol(unit)
    )
    return "" if is_remark and name.endswith(")") else unit


def looks_like_unit(cell: str) -> bool:
    """Tell whether a cell is a symbol, a dash or anything in brackets."""
    return cell == "-" or is_symbol(cell) or not split_unit(cell)[0]
