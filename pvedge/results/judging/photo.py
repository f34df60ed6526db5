"""A photo's verdict, from those of its tablets."""

from collections.abc import Sequence

from pvedge.locating.crops import NO_TABLET
from pvedge.results.decision import Decision, worst
from pvedge.results.result import Tablet


def photo_decision(tablets: Sequence[Tablet], expect: int | None, filled_bits: int | None) -> Decision:
    """The worst tablet's, and at best a retake if the count is not `expect`. `filled_bits` is the photo's."""
    decision = _worst_of(tablets, expect) if tablets else Decision("retake", "no_tablet", NO_TABLET)
    if not filled_bits or decision.cause not in ("light", "no_tablet"):
        return decision
    # A camera's 12 bits in 16 look like a picture that is 16 times too dark, and more light is no cure.
    cure = f"give the camera's bit depth (--bit-depth {filled_bits}), or add light if it has 16"
    return Decision("retake", "light", f"too dark, as only {filled_bits} of its 16 bits are filled: {cure}")


def _worst_of(tablets: Sequence[Tablet], expect: int | None) -> Decision:
    verdict = worst(tablet.verdict for tablet in tablets)
    numbers = [number for number, tablet in enumerate(tablets, 1) if tablet.verdict == verdict]
    first, reasons = tablets[numbers[0] - 1], []
    cause = first.cause
    if verdict != "normal":
        which = f"{len(numbers)} of {len(tablets)} tablets; #{numbers[0]}: " if len(tablets) > 1 else ""
        reasons.append(f"{which}{first.reason}")
    if expect is not None and expect != len(tablets):
        if verdict in ("review", "normal"):
            verdict, cause = "retake", "count"
        reasons.append(f"expected {expect} tablets and found {len(tablets)}")
    return Decision(verdict, cause, "; ".join(reasons) or None)
