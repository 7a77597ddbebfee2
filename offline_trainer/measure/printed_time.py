"""The time in the last line that a user's command prints."""

import re

# Not the readers' list, since each child process would then import pandas.
_PER_SECOND = {
    name: 1000.0**power
    for power, (short, long) in enumerate([("", ""), ("m", "milli"), ("u", "micro"), ("n", "nano")])
    for name in (f"{short}s", f"{short}sec", f"{short}secs", f"{long}seconds")
} | {"\u03bcs": 1e6}
_NUMBER = r"(?<![\w.,:+-])([+-]?(?:\d[\d.,]*|\.\d+)(?:e[+-]?\d+)?|inf|nan)"
_LABEL = r"(?:[a-z]+[ _])*(?:time|runtime|elapsed|duration|took|seconds)"
_UNIT = f"({'|'.join(_PER_SECOND)})"
# A number alone, or after a label that says time. Its unit may stand in the label, as in time_ms.
_ALONE = re.compile(rf"(?:{_LABEL}(?:[ _]?[(\[]?{_UNIT}[)\]]?)? *(?:: |[= ]) *)?{_NUMBER}")
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60}  # by a long unit's first letter
_LONG_PART = r"(\d{1,9}) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?),? (?:and )?"  # the 1m of 1m 5s
_WITH_UNIT = re.compile(rf"((?:(?<![\w.]){_LONG_PART}){{0,3}}){_NUMBER} ?{_UNIT}(?![\w/])")
_SPREAD = re.compile(r" ?(?:\u00b1|\+ ?/? ?-) ?[\d.,]+(?:e[+-]?\d+)? ?%? ?")


def printed_seconds(line: str, elapsed: float) -> float | None:
    """None if the line gives no time, or several. `elapsed` is what the whole command took.

    Raises ValueError if the number can be read in two ways.
    """
    text = re.sub(r"(?<=\d)[MDH]\b", "_", line)  # 1M and 2D are no minutes or days
    text = " ".join(re.sub(r":(?<!\d:)", ": ", text).casefold().split())
    text, long = _SPREAD.sub(" ", text).strip(), ""
    if alone := _ALONE.fullmatch(text):
        unit, number = alone[1] or "s", alone[2]
    elif len(found := _WITH_UNIT.findall(text)) == 1:
        long, *_, number, unit = found[0]
        long *= _PER_SECOND[unit] == 1  # in "64m 3 ms", the first is a size
    else:
        return None
    start = sum(int(count) * _SECONDS_IN[name[0]] for count, name in re.findall(_LONG_PART, long))
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", number):
        grouped = start + float(number.replace(",", "")) / _PER_SECOND[unit]
        if "." in number or number.count(",") > 1:
            return grouped
        if grouped <= elapsed:
            raise ValueError(
                f'it printed "{line[:80]}", whose comma may be a decimal mark or part the '
                "thousands. Print the time with no comma."
            )
    try:
        return start + float(number.replace(",", ".")) / _PER_SECOND[unit]
    except ValueError:
        return None
