import os
import shutil
import subprocess
import sys
from pathlib import Path

import roadscene

SCRIPT = """
import numpy as np
from roadscene.ssc import rays
ends, _ = rays.mark_hits(np.ones((1, 3), "f4"), np.eye(4, dtype="f4"), np.zeros((4, 4, 4), "u1"))
print(int(ends[0, 0]), "cached" if rays.mark_hits.stats.cache_hits else "compiled")
"""


def test_a_read_only_install_caches_and_an_upgrade_of_a_helper_takes_effect(tmp_path):
    package = tmp_path / "site/roadscene"
    shutil.copytree(Path(roadscene.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "shipped"))
    # Root writes to any folder, but not to one that is a file.
    for folder in [package, *package.glob("*/")]:
        if folder.is_dir():
            (folder / "__pycache__").touch()

    def run(home):
        environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
        environment |= {"PYTHONPATH": str(package.parent), "HOME": str(home)}
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True
        )
        return done.stdout.strip() + done.stderr

    assert [run(tmp_path), run(tmp_path)] == ["1 compiled", "1 cached"]
    helper = package / "geometry.py"
    helper.write_text(helper.read_text().replace("+ matrix[0, 3]", "+ matrix[0, 3] + 1"))
    assert run(tmp_path) == "2 compiled"
    assert "Set NUMBA_CACHE_DIR" in run(helper)

    (package / "__pycache__").unlink()
    (outdated := package / "__pycache__/kernels-0").mkdir(parents=True)
    assert run(helper) == "2 compiled" and not outdated.exists()
