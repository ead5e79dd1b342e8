"""The configuration as ROS parameters."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from roadscene.config import Config, fields, limits, load_config
from roadscene.errors import RoadsceneError

_FIXED = ("format_version", "rig", "base_frame", "odom_frame", "topics.", "map.voxel_size", "map.range")


def declare_config(node: Node) -> Config:
    """Declare every setting. The parameter `config` names a file of them, which single parameters override."""
    path = node.declare_parameter(
        "config", "", ParameterDescriptor(description="A YAML file of settings.", read_only=True)
    ).value
    config, values = load_config(path), {}
    defaults = config.flat()
    for name, field in fields():
        # With dynamic typing, `2` is as good as `2.0`.
        descriptor = ParameterDescriptor(
            description=field.description, read_only=name.startswith(_FIXED), dynamic_typing=True
        )
        if (bounds := limits(field)) and field.annotation is int:
            descriptor.integer_range = [IntegerRange(from_value=bounds[0], to_value=bounds[1])]
        elif bounds:
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(bounds[0]), to_value=float(bounds[1]))
            ]
        try:
            values[name] = node.declare_parameter(name, defaults[name], descriptor).value
        except ParameterException as error:
            raise RoadsceneError(f"the parameter {name} is not valid: {error}") from error
    return config.updated(values, "the parameters")


def follow_changes(node: Node, current: Callable[[], Config], apply: Callable[[Config], None]) -> None:
    """Apply settings as they change. One that is not valid, or that `apply` refuses, is rejected with the reason."""

    def on_change(parameters: list[Any]) -> Any:
        known = current().flat()
        try:
            if changes := {parameter.name: parameter.value for parameter in parameters if parameter.name in known}:
                apply(current().updated(changes, "the parameters"))
        except RoadsceneError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_change)
