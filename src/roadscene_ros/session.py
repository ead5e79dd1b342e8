"""Starting and stopping rclpy."""

import importlib.util
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roadscene.errors import RoadsceneError


def ros_is_available() -> bool:
    return importlib.util.find_spec("rclpy") is not None


def require_ros() -> None:
    if not ros_is_available():
        raise RoadsceneError("this needs ROS 2. Source its setup file, or on x86-64 Linux run: pip install '.[ros]'")


def private_graph() -> dict[str, str]:
    """Return the variables that keep a process's traffic on this machine, and apart from any running robot."""
    # Humble knows only the older variable, and later releases warn about it.
    humble = os.environ.get("ROS_DISTRO") == "humble"
    local = (
        {"ROS_LOCALHOST_ONLY": "1"}
        if humble
        else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
    )
    return local | {"ROS_DISCOVERY_SERVER": "", "ROS_DOMAIN_ID": str(random.SystemRandom().randrange(40, 101))}


def prepare_for_large_messages() -> None:
    """Use this package's Fast DDS profile, unless the user has one. Call it before rclpy starts."""
    if "FASTDDS_DEFAULT_PROFILES_FILE" not in os.environ and not Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("fastdds.xml")))


@contextmanager
def ros_session(arguments: list[str] | None = None) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the block quietly."""
    require_ros()
    prepare_for_large_messages()
    import rclpy
    from rclpy.executors import ExternalShutdownException

    rclpy.init(args=arguments)
    try:
        yield
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception:
        # Whatever was in progress fails once the context is gone, with an error that rclpy does not export.
        if rclpy.ok():
            raise
    finally:
        rclpy.try_shutdown()
