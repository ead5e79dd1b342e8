import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadscene import BadFrameError
from roadscene.messages.header import COMPRESSED_IMAGE, IMAGE
from roadscene.messages.image import decode_depth, decode_image, encode_depth
from support.bags import as_object

RGB = cv2.resize(np.random.default_rng(0).integers(30, 226, (2, 3, 3), np.uint8), (96, 64))
BGR = RGB[..., ::-1]


def message(values, encoding, padding=0, **changes):
    rows = np.pad(
        np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=77
    )
    fields = {
        "height": len(values),
        "width": values.shape[1],
        "encoding": encoding,
        "step": rows.shape[1],
        "data": rows,
    }
    return as_object(IMAGE, fields | {"is_bigendian": int(values.dtype.byteorder == ">")} | changes)


def bayer(pattern):
    mosaic = np.empty(RGB.shape[:2], np.uint8)
    for at, color in enumerate(pattern):
        mosaic[at // 2 :: 2, at % 2 :: 2] = RGB[at // 2 :: 2, at % 2 :: 2, "rgb".index(color)]
    return mosaic


def yuv422(luma_first):
    planes = cv2.cvtColor(RGB.repeat(2, axis=0), cv2.COLOR_RGB2YUV_I420)
    luma, (u, v) = planes[:128:2], planes[128:].reshape(2, 64, 48)
    chroma = np.dstack([u, v]).reshape(64, 96)
    return np.dstack([luma, chroma] if luma_first else [chroma, luma])


EXACT = {
    "rgb8": RGB,
    "bgr8": BGR,
    "8UC3": BGR,
    "bgra8": np.dstack([BGR, RGB[..., 0]]),
    "rgba8": np.dstack([RGB, RGB[..., 0]]),
    "rgb16": RGB * np.uint16(257),
    "bgr16": (BGR * np.uint16(256) + 9).astype(">u2"),
}
CLOSE = {f"bayer_{pattern}8": bayer(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")}
CLOSE |= {"bayer_rggb16": bayer("rggb").astype(np.uint16) * 16, "yuv422": yuv422(False), "yuv422_yuy2": yuv422(True)}


@pytest.mark.parametrize("padding", [0, 3, 32])
@pytest.mark.parametrize("encoding", EXACT | CLOSE)
def test_every_encoding_gives_the_picture(encoding, padding):
    error = np.abs(decode_image(message((EXACT | CLOSE)[encoding], encoding, padding)).astype(int) - RGB).mean()
    assert error == 0 if encoding in EXACT else error < 1.5


def test_compressed_images():
    for picture, name, tolerance in (
        (BGR, "bgr8; png compressed bgr8", 0),
        (bayer("grbg"), "bayer_grbg8; png compressed", 1.5),
    ):
        decoded = decode_image(as_object(COMPRESSED_IMAGE, {"format": name, "data": cv2.imencode(".png", picture)[1]}))
        assert np.abs(decoded.astype(int) - RGB).mean() <= tolerance
    with pytest.raises(BadFrameError, match="truncated"):
        decode_image(as_object(COMPRESSED_IMAGE, {"format": "jpeg", "data": cv2.imencode(".jpg", BGR)[1][:900]}))


def test_depth_follows_rep_118():
    assert decode_depth(message(np.array([[0, 1500]], np.uint16), "16UC1", 2)).tolist() == [[0, pytest.approx(1.5)]]
    assert decode_depth(message(np.array([[np.nan, -np.inf, np.inf, 2]], np.float32), "32FC1")).tolist() == [
        [0, 0, 0, 2]
    ]
    assert np.isnan(encode_depth(np.zeros((1, 1), np.float32), {})["data"]).all()


@given(
    st.integers(0, 200),
    st.integers(0, 200),
    st.integers(0, 900),
    st.sampled_from([*EXACT, *CLOSE, "nv12", "32FC1", "???"]),
)
def test_a_malformed_image_is_decoded_or_refused(width, height, step, encoding):
    try:
        decoded = decode_image(message(RGB, encoding, width=width, height=height, step=step))
    except BadFrameError:
        return
    assert decoded.shape[:2] == (height, width) and decoded.dtype == np.uint8


def test_a_huge_image_is_refused_before_it_is_read():
    with pytest.raises(BadFrameError, match="over the limit"):
        decode_image(message(RGB, "rgb8", width=20_000, height=20_000))


@pytest.mark.parametrize("encoding", ["bgr8", "bgra8", "bayer_rggb8", "bayer_gbrg8", "yuv422"])
def test_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    from roadscene_ros.conversion import to_message

    fields = vars(message((EXACT | CLOSE)[encoding], encoding))
    real = to_message(IMAGE, {name: fields[name] for name in ("height", "width", "encoding", "step", "data")})
    assert np.array_equal(decode_image(real), bridge.imgmsg_to_cv2(real, "rgb8"))
