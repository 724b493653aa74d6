"""SVG elements whose text is always escaped.

Colours are attributes, for a file that stands alone on white; classes let a page restyle them for its theme.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final

from markupsafe import Markup, escape

from resthound.model.text import one_line, printable

INK: Final = "#1b2129"
MUTED: Final = "#59636f"
RULE: Final = "#dde1e6"
BAD: Final = "#b9262f"
SERIES: Final = ("#2563c9", "#d9731a", "#1b9468", "#a24bb8", "#c23b52", "#0e8ba6", "#8a7410", "#667085")
# The mean advance of a character at the usual size: text cannot be measured without a browser.
CHARACTER: Final = 6.4
_FONT = "Inter, system-ui, Helvetica, Arial, sans-serif"
_SHEET_WIDTH = 1180
_GAP = 24
_CAPTION = 26


def element(tag: str, /, *children: str, **attributes: str | float | None) -> Markup:
    """In an attribute's name, `_` is a hyphen, and `kind` is the class."""
    written = "".join(
        f' {"class" if name == "kind" else name.replace("_", "-")}="{escape(_value(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    content = Markup().join(children)
    return Markup(f"<{tag}{written}>{content}</{tag}>" if content else f"<{tag}{written}/>")


def _value(value: str | float) -> str:
    return value if isinstance(value, str) else f"{round(value, 1):g}"


def label(text: str, x: float, y: float, anchor: str | None = None, *, limit: int = 60) -> Markup:
    return element("text", one_line(text, limit), x=x, y=y, text_anchor=anchor, fill=MUTED, kind="muted")


def series(index: int, *children: str) -> Markup:
    """What is drawn inside takes the series' colour as `currentColor`."""
    return element("g", *children, color=SERIES[index % len(SERIES)], kind=f"s{index % len(SERIES)}")


def points(pairs: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{_value(x)},{_value(y)}" for x, y in pairs)


@dataclass(frozen=True, slots=True)
class Figure:
    title: str
    width: float
    height: float
    body: Markup
    role: str = "img"  # "group" if it holds links

    def inline(self) -> Markup:
        box = f"0 0 {self.width:g} {self.height:g}"
        size: dict[str, str | float] = {"width": self.width, "height": self.height, "viewBox": box}
        return element(
            "svg", self.body, role=self.role, aria_label=one_line(self.title), font_size=11.5, font_family=_FONT, **size
        )

    def file(self) -> str:
        return printable(str(self.inline()).replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)) + "\n"


def sheet(figures: Sequence[Figure]) -> Figure:
    """All the figures in rows, each under its title."""
    placed = []
    x = y = right = bottom = float(_GAP)
    for figure in figures:
        if x > _GAP and x + figure.width > _SHEET_WIDTH:
            x, y = _GAP, bottom
        caption = element("text", one_line(figure.title, 54), y=14, fill=INK, font_weight=600)
        body = element("g", figure.body, transform=f"translate(0 {_CAPTION})")
        placed.append(element("g", caption, body, transform=f"translate({x:g} {y:g})"))
        x += figure.width + _GAP
        right, bottom = max(right, x), max(bottom, y + _CAPTION + figure.height + _GAP)
    return Figure(
        "Figures", right, bottom, Markup().join([element("rect", width=right, height=bottom, fill="#fff"), *placed])
    )
