"""Draws docs/splits.svg: the first resamples of each scheme of a study, on twenty rows."""

from itertools import islice
from pathlib import Path

import numpy as np
from paper_setup import splitter

ROWS, SHOWN, STEP, LEFT, TOP = 20, 3, 24, 140, 44
TRAINED, TESTED, UNUSED = "#2166ac", "#f4a340", "#e8e8e8"


def text(x, y, words, more=""):
    return f'<text x="{x}" y="{y + 15}"{more}>{words}</text>'


def square(x, y, colour, count=0):
    shape = f'<rect x="{x}" y="{y}" width="21" height="21" rx="3" fill="{colour}"/>'
    return shape + text(x + 10.5, y, count, ' fill="#fff" text-anchor="middle"') * (count > 1)


def picture():
    X, y = np.zeros((ROWS, 1)), np.arange(ROWS) % 2
    key = {"trains; a number counts copies": (TRAINED, 0), "is tested": (TESTED, 10)}
    parts, top = [], TOP
    for words, (colour, column) in {**key, "is not used": (UNUSED, 15)}.items():
        x = LEFT + column * STEP
        parts += [square(x, 10, colour), text(x + 27, 10, words)]
    names = "10-fold", "leave-one-out", "split-70/30", "bootstrap-70/30", "bootstrap-30/70", ".632+"
    for name in names:
        parts.append(text(12, top + STEP, name))
        for train, test in islice(splitter(name, X, y).split(X, y, None), SHOWN):
            for row, count in enumerate(np.bincount(train, minlength=ROWS).tolist()):
                colour = TRAINED if count else TESTED if row in test else UNUSED
                parts.append(square(LEFT + row * STEP, top, colour, count))
            top += STEP
        top += STEP // 2
    size = f'width="{LEFT + ROWS * STEP + 10}" height="{top}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
        f'<rect {size} fill="#fff"/>{"".join(parts)}</svg>\n'
    )


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs" / "splits.svg").write_text(picture(), encoding="utf-8")
