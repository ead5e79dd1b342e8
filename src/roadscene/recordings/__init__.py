"""Recordings in every supported format, recognised by their content."""

from roadscene.recordings.opening import open_recording, open_recordings
from roadscene.recordings.recording import Entry, Recording

__all__ = ["Entry", "Recording", "open_recording", "open_recordings"]
