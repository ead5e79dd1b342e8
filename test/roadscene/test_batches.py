import json
import shutil
import subprocess
import time

import pytest

from support.commands import command, refusal, roadscene

psutil = pytest.importorskip("psutil")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def halves(drive_folder, tmp_path):
    """Two recordings of one name, which together hold the drive's pairs."""
    for folder, dropped in (("first", "00000[34].*"), ("second", "00000[012].*")):
        for path in shutil.copytree(drive_folder, tmp_path / folder / "drive").glob(f"*/{dropped}"):
            path.unlink()
    return tmp_path / "first", tmp_path / "second"


def test_scores_on_a_cluster_equal_the_serial_ones(drive_folder, halves, tmp_path):
    roadscene("eval", drive_folder, "--out", tmp_path / "serial")
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        roadscene("eval", *halves, "--out", tmp_path / "spread", "--scheduler", cluster.scheduler_address)
    serial, spread = (json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("serial", "spread"))
    for section in ("stereo", "depth", "segmentation", "ssc"):
        assert spread[section] == serial[section]
    assert list(spread["recordings"]) == ["drive", "drive-2"] and (tmp_path / "spread/drive-2/report.html").is_file()


def test_a_lost_worker_loses_nothing_and_a_rerun_does_only_what_is_left(halves, tmp_path):
    out, broken = tmp_path / "out", tmp_path / "broken.mcap"
    broken.write_bytes(b"no bag")
    with subprocess.Popen(command("run", *halves, broken, "--out", out), stderr=subprocess.PIPE, text=True) as running:
        while running.poll() is None and not any(out.glob("*/disparity")):
            time.sleep(0.005)
        workers = [
            child for child in psutil.Process(running.pid).children() if "spawn_main" in " ".join(child.cmdline())
        ]
        for worker in workers:
            worker.kill()
        assert workers and "1 of 3 recordings failed" in running.stderr.read()
    written = {path: path.stat().st_mtime_ns for path in out.glob("*/voxels/*.npz")}
    assert len(written) == 5
    assert "2 of 2 recordings are finished already" in roadscene("run", *halves, "--out", out)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert "other settings" in refusal("run", *halves, "--out", out, "--tasks", "stereo")
