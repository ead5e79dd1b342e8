"""Play a bag or a dataset through the nodes, under simulated time. `--show-args` lists the arguments."""

from roadscene_ros.launching import replay_description


def generate_launch_description():
    return replay_description()
