"""Recordings in every supported format, recognised by their content."""

from roadscene.recordings.opening import find_recordings, open_recording, open_recordings
from roadscene.recordings.recording import Entry, Recording

__all__ = ["Entry", "Recording", "find_recordings", "open_recording", "open_recordings"]
