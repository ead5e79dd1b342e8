from pathlib import Path
from typing import Annotated

from typer import Option

from roadscene.cli import options
from roadscene.cli.console import progress_bar, say


def tune(
    source: options.Input,
    out: Annotated[Path | None, Option(help="The folder to write. Default: a new one under out/.")] = None,
    matcher: Annotated[str | None, Option(help="fast, opencv or thesis.")] = None,
    frames: Annotated[int, Option(min=1, max=500, help="How many frames to score each setting on.")] = 20,
    interactive: Annotated[bool, Option("--interactive", help="Choose with sliders instead.")] = False,
    config: options.ConfigFile = None,
    rig: options.RigFile = None,
    left_topic: options.LeftTopic = None,
    right_topic: options.RightTopic = None,
    lidar_topic: options.LidarTopic = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Search stereo settings against truth or the recording's lidar, and write a config file."""
    settings = options.settings(locals()).updated({"stereo.matcher": matcher}, "the options")
    from roadscene.files import claim_folder, unused_path
    from roadscene.recordings import open_recording
    from roadscene.tuning import results, search, sliders

    recording, out = open_recording(source, config=settings), out or unused_path(Path("out/tune"))
    claim_folder(out, overwrite)
    pairs = search.load_pairs(recording, settings, frames)
    print("Disparities  Frames that need them  Frames covered")
    for row in results.range_table(pairs):
        print("{disparities:11}  {frames:21}  {covered_percent:12} %".format(**row))
    if interactive:
        results.write_config(out / results.CONFIG, settings, sliders.choose_by_hand(settings.stereo, pairs))
    else:
        with progress_bar("Searching") as report:
            best, trials = search.search(settings.stereo, pairs, settings.threads, report)
        results.write_search(out, settings, pairs, best, trials)
        print(f"D1 {trials[0].d1} before, and {best.d1} with {results.label(best.settings)}")
    say(f"Wrote {out}. Use it with --config {out / results.CONFIG}")
