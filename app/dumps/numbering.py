"""Finding the series of numbered files in a folder, by their names alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from simloupe.scenes.errors import InputError

SUFFIXES = (".npy", ".f32")
_WHOLE, _DECIMAL = re.compile(r"([0-9]+)"), re.compile(r"([0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]{2,3})?)")
Numbered = list[tuple[Decimal, str]]  # files' numbers and names, in order


def series_in(folder: Path) -> dict[str, Numbered]:
    """By what is left of their names without the number or, if two would share that, by their first file's."""
    alike = defaultdict[tuple[str, ...], list[Path]](list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES and path.name[0] != "." and _WHOLE.search(path.stem) and not path.is_dir():
            alike[*_DECIMAL.split(path.stem)[::2], path.suffix.lower()].append(path)
    found = [series for paths in alike.values() for series in _split(paths)]
    names = [name.strip("_-. ") or folder.resolve().name for name, _ in found]
    uses = Counter(names)
    return {name if uses[name] == 1 else files[0][1]: files for name, (_, files) in zip(names, found, strict=True)}


def _split(paths: Sequence[Path]) -> Iterator[tuple[str, Numbered]]:
    """Of several numbers in a name, the first that tells all the files apart counts the frames.

    If none does, as with u1_000 and u2_000, the one with the most values counts them and the rest name the series.
    """
    fractions = [digits for path in paths for digits in re.findall(r"[0-9]\.([0-9]+)", path.stem)]
    counters = len(set(map(len, fractions))) > 1 and any(len(one) > 1 and one[-1] == "0" for one in fractions)
    rows = [_DECIMAL.split(path.stem) for path in paths]
    if counters and len({len(_WHOLE.split(path.stem)) for path in paths}) == 1:  # run1.9 and then run1.10
        rows = [_WHOLE.split(path.stem) for path in paths]
    values = {at: len({row[at] for row in rows}) for at in range(1, len(rows[0]), 2)}
    changing = [at for at, count in values.items() if count > 1]
    apart = [at for at in changing if values[at] == len(rows)]
    counter = apart[0] if apart else max(reversed(values), key=values.__getitem__)
    series = defaultdict[str, Numbered](list)
    for path, row in zip(paths, rows, strict=True):
        kept = row[:counter] if len(changing) > 1 and apart else row[:counter] + row[counter + 1 :]
        series[re.sub(r"-f$", "", "".join(kept))].append((Decimal(row[counter]), path.name))
    yield from ((name, sorted(files)) for name, files in series.items())


def irregularity(files: Numbered) -> str:
    """A note if the numbers skip. Two files with one number are refused."""
    steps = [(later - number, name, other) for (number, name), (later, other) in pairwise(files)]
    for step, name, other in steps:
        if not step:
            raise InputError(f"{name} and {other} have the same number. Rename or remove one.")
    whole = all(number == number.to_integral_value() for number, _ in files)
    usual, _ = max(Counter(sorted(step for step, *_ in steps)).items(), key=lambda one: one[1], default=(0, 0))
    if not whole or not (gaps := [(name, other) for step, name, other in steps if step > usual]):
        return ""
    more = f", and in {len(gaps) - 1:,} more places" * (len(gaps) > 1)
    return "The numbers skip between {} and {}{}. Frames are counted from 0, one for each file.".format(*gaps[0], more)
