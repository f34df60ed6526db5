"""What is drawn for each kind of result."""

import numpy as np
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging import Source, open_photo
from pvedge.results.annotation.canvas import Canvas, Colour, heat_overlay
from pvedge.results.result import Result, ScreenedTablet, Screening, Tablet

COLOURS: dict[str, Colour] = {
    "normal": (22, 130, 66),
    "review": (190, 110, 0),
    "retake": (37, 99, 215),
    "defective": (205, 30, 40),
    "outlier": (205, 30, 40),
    "not compared": (37, 99, 215),
    "": (90, 98, 112),  # Screening passes nothing, so it has no green.
}


def annotate(source: Source, result: Result | Screening, *, bit_depth: int | None = None) -> Image.Image:
    """Draw a result on its photo: outlines, verdicts, and heat maps on the flagged tablets.

    Args:
        source: The photo that was inspected or screened.
        result: What `Inspector.inspect` or `screen` gave for it.
        bit_depth: As it was given for the inspection.

    Returns:
        The picture, under a headline. An unreadable photo gives the headline alone.

    Example:
        >>> pvedge.annotate("tray.jpg", inspector.inspect("tray.jpg")).save("marked.jpg")
    """
    try:
        canvas = Canvas(open_photo(source, bit_depth=bit_depth))
    except PhotoError:  # The headline still tells why there is nothing to see.
        canvas = Canvas(open_photo(np.full((120, 640, 3), 40, np.uint8)))
    tablets: tuple[Tablet | ScreenedTablet, ...] = result.tablets
    words = [_word(tablet) for tablet in tablets]
    for tablet, word in zip(tablets, words, strict=True):
        if tablet.heat is not None and word in ("defective", "review", "outlier"):
            canvas.heat(heat_overlay(tablet.heat, result.threshold), tablet.window)
        canvas.outline(tablet.box, tablet.outline, COLOURS[word])
    tablet_px = max((tablet.window.width for tablet in tablets), default=0)
    for number, (tablet, word) in enumerate(zip(tablets, words, strict=True), 1):
        score = "" if tablet.score is None else f"{tablet.score:.2f}"
        canvas.label(
            tablet.box, " ".join(filter(None, (f"#{number}", word, score))), COLOURS[word], tablet_px
        )
    if isinstance(result, Result):
        headline = ": ".join(filter(None, (result.verdict.upper(), result.reason)))
        return canvas.with_headline(headline, COLOURS[result.verdict])
    outliers = words.count("outlier")
    headline = result.reason or f"Outliers: {outliers} of {len(words)}"
    return canvas.with_headline(headline, COLOURS["outlier" if outliers else ""])


def _word(tablet: Tablet | ScreenedTablet) -> str:
    if isinstance(tablet, Tablet):
        return tablet.verdict
    return "outlier" if tablet.outlier else "not compared" if tablet.score is None else ""
