"""What the launch files do. It is imported only under `ros2 launch`."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from roadscene.config import load_config
from roadscene_ros.stack import PACKAGE, RESPAWN_SECONDS, node_specs

_ARGUMENTS = {
    "namespace": ("", "The namespace of every node and topic."),
    "config": ("", "A YAML file of settings, such as config/default.yaml."),
    "nodes": ("stereo,segmentation,ssc", "Which nodes to start."),
    "rviz": ("false", "Open RViz on the results."),
}


def perception_description() -> Any:
    declared = _declared(_ARGUMENTS | {"use_sim_time": ("false", "Take the time from /clock.")})
    return LaunchDescription(
        [*declared, OpaqueFunction(function=lambda context: _stack(context, _flag(context, "use_sim_time")))]
    )


def replay_description() -> Any:
    replaying = {
        "input": (None, "A bag, or a dataset's folder."),
        "rate": ("1.0", "How many times as fast as recorded."),
        "loop": ("false", "Start again at the end."),
    }
    return LaunchDescription([*_declared(replaying | _ARGUMENTS), OpaqueFunction(function=_replay)])


def _declared(arguments: dict[str, Any]) -> list[Any]:
    return [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]


def _text(context: Any, name: str) -> str:
    return str(LaunchConfiguration(name).perform(context))


def _flag(context: Any, name: str) -> bool:
    return bool(evaluate_condition_expression(context, [LaunchConfiguration(name)]))


def _stack(context: Any, use_sim_time: bool, replayed: bool = False) -> list[Any]:
    config = load_config(_text(context, "config"))
    specs = node_specs(
        config.for_replay() if replayed else config, _text(context, "nodes"), _text(context, "namespace"), use_sim_time
    )
    actions = [
        Node(
            package=PACKAGE,
            executable=spec.executable,
            namespace=spec.namespace,
            parameters=[
                {name: ParameterValue(value, value_type=type(value)) for name, value in spec.parameters.items()}
            ],
            output="screen",
            respawn=True,
            respawn_delay=RESPAWN_SECONDS,
        )
        for spec in specs
    ]
    if _flag(context, "rviz"):
        arguments = [
            "-d",
            str(Path(get_package_share_directory(PACKAGE)) / "config/perception.rviz"),
            "-f",
            config.base_frame,
        ]
        parameters = [{"use_sim_time": use_sim_time}]
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=specs[0].namespace,
                arguments=arguments,
                parameters=parameters,
            )
        )
    return actions


def _replay(context: Any) -> list[Any]:
    stack = _stack(context, use_sim_time=True, replayed=True)
    arguments = [
        "play",
        _text(context, "input"),
        "--clock",
        "--rate",
        _text(context, "rate"),
        "--namespace",
        _text(context, "namespace"),
    ]
    arguments += ["--wait", "300", "--nodes", str(len(stack) - _flag(context, "rviz"))] + ["--loop"] * _flag(
        context, "loop"
    )
    arguments += ["--config", _text(context, "config")] if _text(context, "config") else []
    return [*stack, Node(package=PACKAGE, executable="roadscene", arguments=arguments, output="screen")]
