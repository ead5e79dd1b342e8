"""Start the perception nodes on CARLA's topics, under its clock. `--show-args` lists the arguments."""

from roadscene_ros.launching import carla_description


def generate_launch_description():
    return carla_description()
