"""Chart geometry, in percentages: a chart stretches to any width, and its text keeps its size."""

from collections.abc import Callable, Iterable, Sequence
from math import ceil, floor, log10

from msgspec import Struct

XY = tuple[float, float]
_LABEL_GAP = 9.0  # The height of a line of text, in percent of a plot.


class Axis(Struct, frozen=True):
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    scale: Callable[[float], float] = float

    def at(self, value: float) -> float:
        low, high = self.scale(self.low), self.scale(self.high)
        return 50.0 if low == high else 100 * (self.scale(value) - low) / (high - low)


class Line(Struct, frozen=True):
    name: str  # Written at its end, unless empty.
    points: Sequence[XY]
    style: str = "first"
    dots: bool = False


class Note(Struct, frozen=True):
    """Text at a point, or at the top of an upright rule where there is no `y`."""

    text: str
    x: float
    y: float | None = None
    style: str = ""


class Chart(Struct, frozen=True):
    description: str  # What a screen reader says.
    x: Axis
    y: Axis
    lines: Sequence[Line]
    notes: Sequence[Note] = ()
    areas: Sequence[Line] = ()

    def path(self, line: Line) -> str:
        return "M" + "L".join(f"{self.x.at(x):.2f} {self.down(y):.2f}" for x, y in line.points)

    def down(self, y: float) -> float:
        return 100 - self.y.at(y)

    def labels(self) -> list[tuple[Line, float]]:
        """Each named line with the height of its label, moved apart where they would overlap."""
        named = sorted((line for line in self.lines if line.name), key=lambda n: -n.points[-1][1])
        heights: list[float] = []
        for number, line in enumerate(named):
            lowest = 100 - _LABEL_GAP * (len(named) - 1 - number)
            wanted = min(self.down(line.points[-1][1]), lowest)
            heights.append(max(wanted, heights[-1] + _LABEL_GAP) if heights else wanted)
        return list(zip(named, heights, strict=True))


def linear(title: str, values: Iterable[float], *, whole: bool = False, snug: bool = False) -> Axis:
    """Round ticks that cover the values. `snug` ends the axis at them, and not at a tick."""
    held = list(values)
    low, high = min(held), max(held)
    high = high if high - low > 1e-12 * max(abs(low), 1e-100) else low + max(abs(low), 1)
    rough = (high - low) / 5
    unit = 10.0 ** floor(log10(rough))
    step = next(unit * m for m in (1, 2, 5, 10) if unit * m >= rough * (1 - 1e-9))
    step = max(step, 1) if whole else step
    numbers = range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)
    ticks = [n * step for n in numbers if not snug or low <= n * step <= high]
    ends = (low, high) if snug else (ticks[0], ticks[-1])
    return Axis(title, *ends, [(tick, _tick(tick)) for tick in ticks])


def logarithmic(title: str, low: float, high: float) -> Axis:
    powers = range(ceil(log10(low)), floor(log10(high)) + 1)
    ticks = [10.0**power for power in powers[:: max(1, ceil(len(powers) / 5))]]
    return Axis(title, low, high, [(tick, _tick(tick)) for tick in ticks], log10)


def _tick(value: float) -> str:
    for size, letter in ((1e15, ""), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.6g}{letter}" if letter else f"{value:.3g}"
    return f"{value:.6g}"
