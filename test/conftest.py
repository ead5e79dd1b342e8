import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from roadscene import Pipeline
from roadscene.simulation import Drive, DriveSettings
from roadscene.simulation.writing import write_drive
from roadscene_ros.session import private_graph
from support.scenes import SMALL_RIG

# Child processes inherit these, so no test's traffic leaves the machine or meets a running robot.
os.environ.update(private_graph(), ROS_PYTHON_CHECK_FIELDS="1")
# The GPU's kernels run in Triton's interpreter where there is no GPU. That must be chosen before Triton is imported.
if not shutil.which("nvidia-smi"):
    os.environ["TRITON_INTERPRET"] = "1"
# A shell's background jobs ignore Ctrl-C, and their children would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("ROADSCENE_DATA", Path(__file__).parents[2] / "shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"the reference data is not at {folder}; set ROADSCENE_DATA")
    return folder


@pytest.fixture(scope="session")
def kitti_drive(data):
    return data / "kitti-raw/2011_09_26/2011_09_26_drive_0005_sync"


@pytest.fixture(scope="session")
def drive():
    pytest.importorskip("embreex")
    return Drive(DriveSettings(frames=5, seed=6), SMALL_RIG)


@pytest.fixture(scope="session")
def frames(drive):
    return [drive.frame(number) for number in range(drive.settings.frames)]


@pytest.fixture(scope="session")
def drive_folder(drive, tmp_path_factory):
    """Not to be changed by a test."""
    folder = tmp_path_factory.mktemp("drive")
    list(write_drive(drive, folder))
    return folder


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline()
