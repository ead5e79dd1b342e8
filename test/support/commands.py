import subprocess
import sys


def command(*arguments):
    return [sys.executable, "-m", "roadscene", *map(str, arguments)]


def roadscene(*arguments, status=0, **options):
    """Run the command as a user would, and return everything that it printed."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=400, check=False, **options)
    printed = done.stdout + done.stderr
    assert "Traceback" not in printed, printed
    assert done.returncode == status, printed
    return printed


def refusal(*arguments, **options):
    """Return the one line with which a command fails."""
    (line,) = roadscene(*arguments, status=1, **options).strip().splitlines()
    return line
