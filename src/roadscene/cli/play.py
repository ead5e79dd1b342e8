from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar


def play(
    source: options.Input,
    rate: Annotated[float, Option(min=0.001, help="How many times as fast as recorded.")] = 1.0,
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    clock: Annotated[bool, Option("--clock", help="Publish /clock.")] = False,
    wait: Annotated[float, Option(min=0, help="Seconds to wait for subscribers before starting.")] = 10,
    nodes: Annotated[int, Option(min=1, help="How many subscribing nodes to wait for.")] = 1,
    namespace: options.Namespace = "",
    sensors: options.Sensors = None,
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    left_topic: options.LeftTopic = None,
    right_topic: options.RightTopic = None,
    lidar_topic: options.LidarTopic = None,
    depth_topic: options.DepthTopic = None,
    ros_args: Annotated[bool, Option("--ros-args", hidden=True)] = False,  # `ros2 launch` appends it
) -> None:
    """Publish any recording, rectified, on the nodes' default topics."""
    settings = options.settings(locals())
    from roadscene.config import SENSORS, chosen
    from roadscene.recordings import open_recording
    from roadscene_ros.session import ros_session
    from roadscene_ros.stack import checked_namespace

    recording, used = open_recording(source, config=settings), chosen(sensors, SENSORS, "sensor")
    with ros_session([]), progress_bar("Playing") as report:
        from rclpy.node import Node

        from roadscene_ros import player

        node = Node("player", namespace=checked_namespace(namespace))
        player.play(
            player.Player(node, settings.for_replay(), clock), recording, used, rate, loop, (wait, nodes), report
        )
