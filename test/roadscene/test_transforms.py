import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roadscene.geometry import invert, pose
from roadscene.messages.header import TRANSFORM, header
from roadscene.messages.poses import encode_transform, feed_buffer
from roadscene.transforms import TransformBuffer
from support.bags import SECOND, as_object

poses = st.builds(pose, *[st.tuples(*[st.floats(-3.2, 3.2)] * 3)] * 2)


@given(poses, poses, poses)
def test_a_lookup_crosses_the_tree_and_survives_messages(first, second, third):
    buffer = TransformBuffer()
    for parent, child, transform in (("base", "/mast", first), ("mast", "lidar", second), ("/base", "camera", third)):
        feed_buffer(buffer, as_object(TRANSFORM, encode_transform(transform, header(0, parent), child)), static=True)
    assert np.allclose(buffer.lookup("camera", "lidar", 5), invert(third) @ first @ second, atol=1e-7)
    assert buffer.lookup("camera", "elsewhere", 5) is None


def test_motion_is_interpolated_and_never_taken_from_far_away():
    buffer = TransformBuffer()
    for step in (1, 0, 2):
        buffer.add("odom", "base", pose((step, 0, 0), (0, 0, step)), 50 * SECOND + step * SECOND // 10)
    assert np.allclose(buffer.lookup("odom", "base", 50 * SECOND + SECOND // 20), pose((0.5, 0, 0), (0, 0, 0.5)))
    assert buffer.lookup("odom", "base", 52 * SECOND) is None
    buffer.add("odom", "base", pose(), SECOND)
    assert buffer.lookup("odom", "base", 50 * SECOND) is None
