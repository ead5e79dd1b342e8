"""Start the perception nodes. `--show-args` lists the arguments."""

from roadscene_ros.launching import perception_description


def generate_launch_description():
    return perception_description()
