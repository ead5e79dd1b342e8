"""`--device cuda` against the CPU. Without a GPU, this runs on the CPU's tensors and in Triton's interpreter."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadscene import Pipeline
from roadscene.config import Config, StereoConfig
from roadscene.depth.estimator import DepthEstimator
from roadscene.depth.refinement import Refiner
from roadscene.geometry import invert
from roadscene.grid import Grid
from roadscene.kernels import Workers
from roadscene.models.card import SHIPPED
from roadscene.scans import usable_points
from roadscene.segmentation import Segmenter
from roadscene.ssc import SceneCompleter, evidence, mounting
from roadscene.stereo import StereoMatcher, holes
from roadscene.warm_up import warm_up_frame
from support.commands import refusal

torch, _ = pytest.importorskip("torch"), pytest.importorskip("triton")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

from roadscene import gpu  # noqa: E402
from roadscene.ssc import evidence_cuda  # noqa: E402
from roadscene.stereo import filters_cuda  # noqa: E402

HAS_GPU = gpu.DEVICE.type == "cuda"
CPU = Config().updated({} if HAS_GPU else {"ssc.ahead": 16, "ssc.beside": 6.4, "stereo.disparities": 16})
CUDA = CPU.updated({"device": "cuda"})
WITHOUT_INTERPRETER = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
# A CUDA graph cannot hold what waits for values on the host, or uploads a new constant.
UNCAPTURABLE = {"_local_scalar_dense", "nonzero", "masked_select", "unique", "equal", "is_nonzero", "repeat_interleave"}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning:triton")


class AsUnderCapture(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.overloadpacket.__name__
        assert name not in UNCAPTURABLE and (name != "lift_fresh" or not arguments[0].ndim), name
        if name in ("index", "index_put_"):
            assert not any(index is not None and index.dtype in (torch.bool, torch.uint8) for index in arguments[1])
        return operation(*arguments, **(options or {}))


@pytest.fixture(autouse=True)
def capturable(monkeypatch):
    capture = gpu.Stage._capture

    def checked(stage, *arguments):
        graph = capture(stage, *arguments)

        def run():
            with AsUnderCapture(), monkeypatch.context() as patch:
                patch.setattr(torch.Tensor, "__array__", lambda *_, **__: pytest.fail("NumPy took a tensor"))
                return graph.run()

        return graph._replace(run=run)

    monkeypatch.setattr(gpu.Stage, "_capture", checked)


@pytest.fixture(scope="module")
def street(frames):
    frame = frames[0].checked(["stereo", "lidar"])
    points = usable_points(frame.scan, frame.rig, CPU.vehicle)
    return frame, points if HAS_GPU else points[::29].copy(), Pipeline(sensors=["stereo"])(frame)


def same_share(found, expected, **tolerance):
    assert found.dtype == expected.dtype and found.shape == expected.shape
    return np.isclose(found, expected, **tolerance).mean()


@pytest.mark.parametrize("size", [(375, 1242, 128), (201, 333, 150)] if HAS_GPU else [(9, 21, 16), (3, 37, 150)])
def test_disparities_equal_the_cpus(size):
    height, width, disparities = size
    scene = np.random.default_rng(0).integers(0, 256, (height, width + 3), np.uint8)
    config = StereoConfig(disparities=disparities, speckle_size=6)
    found, expected = (StereoMatcher(config, device=device)(scene[:, :-3], scene[:, 3:]) for device in ("cuda", "cpu"))
    assert expected.confidence.any()
    assert np.array_equal(found.pixels, expected.pixels) and np.array_equal(found.confidence, expected.confidence)


@settings(max_examples=8)
@given(st.integers(1, 20), st.integers(1, 90), st.integers(0, 30))
def test_filters_equal_the_cpus(height, width, largest):
    random = np.random.default_rng(height * width)
    disparity = (random.integers(0, 5, (height, width)) * 12).astype(np.int16)
    disparity[::2, 5 : 5 + 2 * largest] = 0
    grey = random.integers(0, 256, (height, width), np.uint8)

    def on_gpu(function, *arguments):
        return gpu.Stage(lambda *given: [function(*given)])(*arguments)[0]

    without_speckles = cv2.filterSpeckles(disparity.copy(), 0, largest, 16)[0]
    assert np.array_equal(on_gpu(filters_cuda.without_speckles, disparity, largest, 16), without_speckles)
    assert np.array_equal(on_gpu(filters_cuda.fill_holes, disparity), holes.fill_holes(disparity))
    assert np.array_equal(on_gpu(filters_cuda.median, disparity, 3), cv2.medianBlur(disparity, 3))
    for side in (5, 15):
        blurred = cv2.blur(grey, (side, side), borderType=cv2.BORDER_REPLICATE)
        assert np.array_equal(on_gpu(filters_cuda.blur, grey, side), blurred)


@pytest.mark.parametrize(("stereo", "lidar"), [(True, True), (True, False), (False, True)])
def test_depth_equals_the_cpus(street, stereo, lidar):
    frame, _, _ = street
    points = usable_points(frame.scan, frame.rig, CPU.vehicle) if lidar else None
    match = StereoMatcher()(frame.left, frame.right)
    window = np.s_[:, :] if HAS_GPU else np.s_[70:130, :48]
    camera = replace(frame.rig.left, cy=frame.rig.left.cy - (window[0].start or 0), width=0)
    frame = replace(frame, rig=replace(frame.rig, left=camera, right=camera), left=frame.left[window])
    frame = replace(frame, right=frame.left if stereo else None).checked(["stereo"])
    depths = []
    for config in (CUDA, CPU):
        estimator = DepthEstimator(config)
        estimator._match = lambda *_: type(match)(match.pixels[window].copy(), match.confidence[window].copy())
        depths.append(estimator(frame, points, [])[1])
    assert (depths[1].source == (1 if lidar else 2)).mean() > 0.1
    for part in ("metres", "source", "uncertainty"):
        assert same_share(*(getattr(depth, part) for depth in depths), rtol=1e-3) > 0.998


@pytest.mark.parametrize(("lidar_step", "camera"), [(1, False), (None, True), (1, True), (9, True)])
def test_voxelising_equals_the_cpus(street, lidar_step, camera):
    frame, points, result = street
    rig, grid = frame.rig, Grid() if HAS_GPU else Grid((80, 96, 32), (-3.2, -9.6, -2.0))
    model_from_base = invert(mounting.base_from_model(rig.base_from_lidar, None))
    lidar = lidar_step and (points[::lidar_step].copy(), model_from_base @ rig.base_from_lidar)
    depth = result.depth_maps
    if not HAS_GPU:
        depth = type(depth)(*(part[::4, ::4].copy() for part in vars(depth).values()))
    view = rig.left.resized(*depth.metres.shape[::-1]), model_from_base @ rig.base_from_left
    expected = evidence.gather_evidence(grid, lidar, (depth, *view) if camera else None, Workers())

    def gather(*given):
        found = evidence_cuda.gather_evidence(grid, *given)
        return *found[:3], found.pillars()

    found = gpu.Stage(gather)(
        lidar and (gpu.padded(lidar[0], np.nan), grid.index_from(lidar[1])),
        (tuple(vars(depth).values()), view[0], grid.index_from(view[1])) if camera else None,
    )
    assert expected.crossed.any() and expected.surfaces.any() == camera
    for got, wanted in zip(
        found, (expected.hits, expected.crossed, expected.surfaces, expected.pillars(Workers())), strict=True
    ):
        assert np.count_nonzero(got != wanted) <= 0.002 * np.count_nonzero(wanted)


def test_completion_in_half_precision_agrees_with_the_cpus(street):
    frame, points, result = street
    exact = CPU.updated({"ssc.model": str(SHIPPED / "ssc/model.onnx")})
    found, expected, colourless = (
        SceneCompleter(config)(frame.rig, points, None, labels, [])
        for config, labels in ((CUDA, result.segmentation), (exact, result.segmentation), (exact, None))
    )
    assert np.array_equal(found.measured, expected.measured)
    assert same_share(found.confidence, expected.confidence, atol=15) > 0.999
    wrong = np.count_nonzero(found.labels != expected.labels)
    assert wrong < 0.01 * np.count_nonzero(expected.labels) and 5 * wrong < (colourless.labels != expected.labels).sum()


def test_segmentation_and_refining_in_half_precision_agree_with_the_cpus(street):
    frame = street[0]
    found, expected = (Segmenter(config)(frame.left) for config in (CUDA, CPU))
    assert same_share(found.labels, expected.labels) > 0.998
    assert same_share(found.confidence, expected.confidence, atol=5) > 0.998
    left, right = (side[100:164, 200:328] for side in (frame.left, frame.right))
    match = StereoMatcher()(left, right)
    found, expected = (Refiner(SHIPPED / "depth", 0, device).stereo(left, match) for device in ("cuda", "cpu"))
    assert expected.pixels.any() and same_share(found.pixels, expected.pixels, atol=0.05) > 0.998


def test_a_result_stays_on_the_device_for_the_next_stage_and_is_not_overwritten():
    double, copy = gpu.Stage(lambda values: [2 * values]), gpu.Stage(lambda values: [values])
    (first,), (second,) = double(np.ones(3)), double(np.full(3, 4.0))
    assert first.tolist() == [2, 2, 2] and copy(first)[0].tolist() == [2, 2, 2]
    second[:] = 0  # Were it uploaded again, this would show
    assert copy(second)[0].tolist() == [8, 8, 8]


def test_every_kernel_compiles_for_an_h100():
    script = Path(__file__).parents[1] / "support/compile_kernels.py"
    subprocess.run([sys.executable, script], env=WITHOUT_INTERPRETER, check=True)


@pytest.mark.skipif(HAS_GPU or "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="has a GPU")
@pytest.mark.parametrize(("device", "cause"), [("cuda", "finds no GPU"), ("onnx-tensorrt", "needs onnxruntime-gpu")])
def test_a_missing_gpu_is_named(device, cause, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), warm_up_frame().left)
    assert cause in refusal("run", tmp_path, "--out", tmp_path / "out", "--device", device, env=WITHOUT_INTERPRETER)
