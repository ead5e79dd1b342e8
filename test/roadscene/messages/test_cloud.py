import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadscene import BadFrameError
from roadscene.messages.cloud import decode_cloud, encode_cloud, packed_colors, point_times
from roadscene.messages.header import CLOUD, header
from support.bags import ROS2, SECOND, START, as_object


@given(
    st.permutations(["x", "y", "z", "ring"]),
    st.sampled_from(["f4", "f8"]),
    st.integers(0, 5),
    st.integers(0, 7),
    st.integers(1, 4),
    st.booleans(),
)
def test_any_layout_gives_the_points(order, kind, gap, row_padding, height, big_endian):
    layout = np.dtype(
        {"names": order, "formats": [kind] * 4, "offsets": [gap + at * (8 + gap) for at in range(4)], "itemsize": 60}
    )
    points, cloud = (
        np.random.default_rng(0).normal(size=(height, 5, 3)).astype(np.float32),
        np.zeros((height, 5), layout),
    )
    cloud["x"], cloud["y"], cloud["z"] = np.moveaxis(points, 2, 0)
    stored = cloud.astype(layout.newbyteorder(">")) if big_endian else cloud
    rows = np.pad(np.frombuffer(stored.tobytes(), np.uint8).reshape(height, -1), ((0, 0), (0, row_padding)))
    fields = encode_cloud(cloud, header(0, "")) | {"data": rows, "row_step": rows.shape[1], "is_bigendian": big_endian}
    assert np.array_equal(decode_cloud(as_object(CLOUD, fields))[:, :3], points.reshape(-1, 3))


@pytest.mark.parametrize("damage", [{"width": 11}, {"point_step": 8}, {"fields": []}, {"width": 2**31}])
def test_a_malformed_cloud_is_refused(damage):
    cloud = np.zeros(10, [(name, "f4") for name in "xyz"])
    with pytest.raises(BadFrameError):
        decode_cloud(as_object(CLOUD, encode_cloud(cloud, header(0, "")) | damage))


@pytest.mark.parametrize(
    ("name", "kind", "unit", "origin"),
    [("time", "f4", 1, 0), ("t", "u4", SECOND, 0), ("timestamp", "f8", 1, START), ("timestamp", "f8", SECOND, START)],
)
def test_point_times_in_each_drivers_form(name, kind, unit, origin):
    cloud, seconds = np.zeros(5, [(name, kind)]), np.linspace(0, 0.1, 5)
    cloud[name] = (seconds + origin / SECOND) * unit
    assert np.allclose(point_times(as_object(CLOUD, encode_cloud(cloud, header(START, "")))), seconds, atol=1e-5)


def test_colours_are_packed_as_rviz_reads_them():
    assert packed_colors(np.array([[0x11, 0x22, 0x33]], np.uint8)).view(np.uint32).tolist() == [0x00112233]


def test_a_real_unaligned_cloud(data):
    message = ROS2.deserialize_cdr((data / "bags/unaligned-points.cdr").read_bytes(), CLOUD)
    points, last = decode_cloud(message), message.data[-message.point_step :].tobytes()
    assert message.point_step % 4 and len(points) == message.width * message.height
    assert np.array_equal(points[-1, :3], np.frombuffer(last[:12], "<f4"), equal_nan=True)
    assert 1 < np.nanmedian(np.linalg.norm(points[:, :3], axis=1)) < 50
