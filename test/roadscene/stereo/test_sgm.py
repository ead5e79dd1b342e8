import cv2
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from roadscene.kernels import Workers
from roadscene.stereo import sgm
from roadscene.stereo.speckles import remove_speckles


def describe(image):
    """Return [height, width, 24] census bits and [height, width] gradients."""
    height, width = image.shape
    padded = np.pad(cv2.GaussianBlur(image, (3, 3), 0).astype(int), 4, "edge")

    def shifted(y, x):
        return padded[4 + y : 4 + y + height, 4 + x : 4 + x + width]

    bits = [shifted(y, x) < shifted(0, 0) for y in range(-4, 5, 2) for x in range(-4, 5, 2) if y or x]
    return np.dstack(bits), np.clip(shifted(0, 1) - shifted(0, -1), -31, 31) + 31, shifted(0, 0)


def aggregate(costs, grey, step, jump):
    """Follow paths along the first axis."""
    paths, path = np.empty_like(costs), np.zeros_like(costs[0])
    for at in range(len(costs)):
        padded = np.pad(path, ((0, 0), (1, 1)), constant_values=1000)
        best = np.minimum(path, np.minimum(padded[:, :-2], padded[:, 2:]) + step) - path.min(axis=1, keepdims=True)
        jumps = np.maximum(16 * jump // (16 + np.abs(grey[at] - grey[max(at - 1, 0)])), jump // 5)
        path = paths[at] = costs[at] + np.minimum(best, jumps[:, None])
    return paths


def reference(left, right, disparities, steps, jump):
    (height, width), count = left.shape, 64 * -(-disparities // 64)
    (left_bits, left_slopes, grey), (right_bits, right_slopes, _) = describe(left), describe(right)
    right_bits, right_slopes = (
        np.pad(right_bits, ((0, 0), (count, 0), (0, 0))),
        np.pad(right_slopes, ((0, 0), (count, 0))),
    )
    costs = np.empty((height, width, count), int)
    for d in range(count):
        seen = slice(count - d, count - d + width)
        costs[..., d] = (left_bits != right_bits[:, seen]).sum(axis=2) + np.minimum(
            np.abs(left_slopes - right_slopes[:, seen]), 16
        )

    columns = costs.swapaxes(0, 1)
    totals = (
        aggregate(columns, grey.T, steps[0], jump) + aggregate(columns[::-1], grey.T[::-1], steps[0], jump)[::-1]
    ).swapaxes(0, 1)
    for first, stop in sgm.strips(height):
        start = max(first - 12, 0)
        if stop > first:
            totals[first:stop] += aggregate(costs[start:stop], grey[start:stop], steps[1], jump)[first - start :]
    totals = np.minimum(totals, 255)

    winners, winning, margins = (np.zeros((height, width), int) for _ in range(3))
    for y, x in np.ndindex(height, width):
        d = totals[y, x, :disparities].argmin()
        strip_start = max(first for first, _ in sgm.strips(height) if first <= y)
        tried = totals[max(y - 2, strip_start), x, :disparities].argmin()
        rivals = [tried - 5 if tried >= 5 else tried + 5, tried + 5 if tried + 5 < count else tried - 5]
        winning[y, x], margins[y, x] = totals[y, x, d], 128 + costs[y, x, rivals].sum() - 2 * costs[y, x, tried]
        if 0 < d < disparities - 1 and d <= x and abs(totals[y, x - d :, :disparities].diagonal().argmin() - d) <= 1:
            before, here, after = totals[y, x, d - 1 : d + 2]
            winners[y, x] = np.floor(16 * d + 8 * (before - after) / (max(before, after) - here) + 0.5)
    return winners, winning, margins


def pair(height, width, seed):
    random = np.random.default_rng(seed)
    shift = random.integers(12)
    scene = random.integers(0, 256, (height, width + shift), np.uint8)
    scene[:, width // 2 : width // 2 + random.integers(12)] = 255
    return scene[:, :width].copy(), cv2.add(scene[:, shift:], random.integers(0, 40, (height, width), np.uint8))


@given(
    st.integers(1, 31),
    st.integers(1, 140),
    st.sampled_from([4, 33, 64, 100, 128, 256, 300]),
    st.integers(0, 100),
    st.integers(0, 200),
    st.integers(1, 5),
)
@example(201, 9, 7, 20, 110, 3)
@example(3, 333, 256, 100, 200, 2)
def test_equals_the_plain_reference_at_any_size_range_and_thread_count(height, width, disparities, step, jump, threads):
    left, right = pair(height, width, height * width)
    found = sgm.match(left, right, disparities, (step, step // 2), jump, Workers(threads))
    for got, expected in zip(found, reference(left, right, disparities, (step, step // 2), jump), strict=True):
        assert np.array_equal(got, expected)


@given(st.integers(1, 40), st.integers(1, 60), st.integers(0, 30))
def test_speckle_removal_equals_opencvs(height, width, largest):
    disparity = (np.random.default_rng(height * width).integers(0, 6, (height, width)) * 12).astype(np.int16)
    expected = cv2.filterSpeckles(disparity.copy(), 0, largest, 16)[0]
    remove_speckles(disparity, largest, 16)
    assert np.array_equal(disparity, expected)
