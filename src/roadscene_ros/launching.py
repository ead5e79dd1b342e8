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

from roadscene.config import Config, chosen, load_config
from roadscene_ros.stack import ENVIRONMENT, PACKAGE, RESPAWN_SECONDS, chosen_nodes, node_specs

_ARGUMENTS = {
    "namespace": ("", "The namespace of every node and topic."),
    "config": ("", "A YAML file of settings, such as config/default.yaml."),
    "nodes": ("", "Any of stereo,segmentation,ssc,map. Default: all that the settings call for."),
    "composed": ("false", "Run the nodes in one process."),
    "rviz": ("false", "Open RViz on the results."),
}


def perception_description() -> Any:
    declared = _declared(_ARGUMENTS | {"use_sim_time": ("false", "Take the time from /clock.")})
    return LaunchDescription([*declared, OpaqueFunction(function=_perception)])


def carla_description() -> Any:
    interface = {"interface": ("bridge", "How CARLA reaches ROS: `bridge` for ros-bridge, or `native`.")}
    return LaunchDescription([*_declared(interface | _ARGUMENTS), OpaqueFunction(function=_carla)])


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


def _shipped(name: str) -> Path:
    return Path(get_package_share_directory(PACKAGE)) / "config" / name


def _stack(context: Any, config: Config, use_sim_time: bool) -> list[Any]:
    nodes, namespace = _text(context, "nodes") or None, _text(context, "namespace")
    specs = node_specs(config, nodes, namespace, use_sim_time, _flag(context, "composed"))
    actions = [
        Node(
            package=PACKAGE,
            executable=spec.executable,
            namespace=spec.namespace,
            arguments=list(spec.arguments),
            additional_env=ENVIRONMENT,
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
        arguments = ["-d", str(_shipped("perception.rviz")), "-f", config.base_frame]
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


def _perception(context: Any) -> list[Any]:
    return _stack(context, load_config(_text(context, "config")), _flag(context, "use_sim_time"))


def _carla(context: Any) -> list[Any]:
    (interface,) = chosen([_text(context, "interface")], ("bridge", "native"), "interface")
    return _stack(context, load_config(_text(context, "config") or _shipped(f"carla/{interface}.yaml")), True)


def _replay(context: Any) -> list[Any]:
    config = load_config(_text(context, "config"))
    stack = _stack(context, config.for_replay(), use_sim_time=True)
    listening = len(chosen_nodes(_text(context, "nodes") or None))
    arguments = [
        "play",
        _text(context, "input"),
        "--clock",
        "--rate",
        _text(context, "rate"),
        "--namespace",
        _text(context, "namespace"),
    ]
    arguments += ["--wait", "300", "--nodes", str(listening)] + ["--loop"] * _flag(context, "loop")
    arguments += ["--config", _text(context, "config")] if _text(context, "config") else []
    return [*stack, Node(package=PACKAGE, executable="roadscene", arguments=arguments, output="screen")]
