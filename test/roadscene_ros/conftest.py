import pytest


@pytest.fixture(scope="session")
def ros():
    rclpy = pytest.importorskip("rclpy")
    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    yield rclpy
    rclpy.try_shutdown()
