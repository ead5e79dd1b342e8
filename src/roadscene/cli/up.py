from typing import Annotated

from typer import Option

from roadscene.cli import options


def up(
    tasks: Annotated[
        str | None, Option("--tasks", "--nodes", help="Any of stereo,segmentation,ssc,map. Default: all.")
    ] = None,
    namespace: options.Namespace = "",
    use_sim_time: Annotated[bool, Option("--use-sim-time", help="Take the time from /clock.")] = False,
    composed: Annotated[bool, Option("--composed", help="Run the nodes in one process.")] = False,
    preset: options.Preset = None,
    segmentation_model: options.SegmentationModel = None,
    ssc_model: options.SscModel = None,
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    device: options.Device = None,
) -> None:
    """Start the nodes, without `ros2 launch`. Ctrl-C stops them."""
    settings = options.settings(locals())
    from roadscene_ros.stack import node_specs
    from roadscene_ros.supervisor import keep_running

    keep_running(node_specs(settings, tasks, namespace, use_sim_time, composed))
