"""Choosing stereo settings for a recording (Righetto 2022, section 5.1)."""
