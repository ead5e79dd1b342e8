import pytest

from roadscene_ros.session import prepare_for_large_messages


@pytest.fixture(scope="session")
def ros():
    rclpy = pytest.importorskip("rclpy")
    prepare_for_large_messages()
    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    yield rclpy
    rclpy.try_shutdown()
