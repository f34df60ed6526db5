"""Connected components of a map, in ONNX Script, so that no host needs code for them."""

from onnxscript import INT32, script
from onnxscript import opset18 as op

from export.locator.tensors import column, indices, select, to_float, to_int


@script(default_opset=op)
def _roots(parents, ones, others):
    """For each node, the lowest one that edges from `ones` to `others` connect it with (Shiloach-Vishkin)."""
    unfinished = op.Size(ones) > 0
    while unfinished:
        one, other = op.Gather(parents, ones), op.Gather(parents, others)
        lower = op.Min(one, other)
        joined = op.ScatterElements(parents, op.Max(one, other), lower, reduction="min")
        joined = op.Gather(joined, joined)
        joined = op.Gather(joined, joined)
        joined = op.Gather(joined, op.Gather(joined, joined))
        unfinished = op.ReduceMax(parents - joined, keepdims=0) > 0
        parents = op.Identity(joined)
    return parents


@script(default_opset=op)
def _runs(solid):
    """The horizontal runs of a map of booleans: row, first column, length, and the component's first run."""
    framed = op.Pad(solid, [1, 1, 1, 0])
    pitch, flat = op.Shape(framed, start=1), op.Reshape(framed, [-1])
    changes = op.Xor(flat[1:], flat[:-1])
    bounds = op.Reshape(op.NonZero(changes), [-1, 2]) + 1
    starts = op.Gather(bounds, 0, axis=1)
    runs = indices(starts)
    # Of two runs that touch, one starts directly above or below the other.
    beside = op.Concat(starts - pitch, starts + pitch, axis=0)
    touches = op.Gather(flat, beside)
    run_at = op.CumSum(op.Cast(changes, to=INT32.dtype), 0)
    others = to_int(op.Gather(run_at, select(beside, touches) - 1)) / 2
    roots = _roots(runs, select(op.Concat(runs, runs, axis=0), touches), others)
    return starts / pitch - 1, op.Mod(starts, pitch) - 1, op.Gather(bounds, 1, axis=1) - starts, roots


@script(default_opset=op)
def components(values, least):
    """The 4-connected regions of an H x W map that exceed `least`, in cells.

    A row for each: its area, the x and y of its centre, its variances xx, yy and xy, and its peak value.
    """
    row, first, count, roots = _runs(values > least)
    peaks = op.Gather(op.Reshape(values, [-1]), row * op.Shape(values, start=1) + first + count / 2)
    peaks = op.ScatterElements(peaks, roots, peaks, reduction="max")
    length = column(to_float(count))
    middle = op.Concat(column(to_float(first)) + length / 2, column(to_float(row)) + 0.5, axis=1)
    # Measured from the component's first run, as squares of large coordinates lose precision.
    x, y = op.Split(middle - op.Gather(middle, roots), axis=1, num_outputs=2)
    terms = op.Concat(x, y, x * x + length * length / 12, y * y + 1.0 / 12.0, x * y, axis=1)
    terms = op.Concat(length, length * terms, axis=1)
    sums = op.ScatterElements(terms * 0, op.Expand(column(roots), op.Shape(terms)), terms, reduction="add")
    found = select(op.Concat(sums, middle, column(peaks), axis=1), roots == indices(roots))
    area, offset, squares, product, origin, peak = op.Split(found, [1, 2, 2, 1, 2, 1], axis=1)
    mean = offset / area
    covariance = product / area - mean[:, 0:1] * mean[:, 1:2]
    return op.Concat(area, origin + mean, squares / area - mean * mean, covariance, peak, axis=1)


@script(default_opset=op)
def ellipses(regions, area, cell_px):
    """The centre and the two radii of each of the `components`, in pixels of the photo.

    The map covers the box `area`, with cells of width and height `cell_px`.
    """
    _, centre, variances, covariance, _ = op.Split(regions, [1, 2, 2, 1, 1], axis=1)
    xx, yy = op.Split(variances * cell_px * cell_px, axis=1, num_outputs=2)
    skew = 2 * covariance * op.ReduceProd(cell_px)
    spread = op.Sqrt((xx - yy) * (xx - yy) + skew * skew)
    return (
        centre * cell_px + area[0:2],
        op.Sqrt(2 * (xx + yy + spread)),
        op.Sqrt(op.Relu(2 * (xx + yy - spread))),
    )
