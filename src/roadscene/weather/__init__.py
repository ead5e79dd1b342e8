"""Fog and rain, added to images and scans by their physics (de Charette 2022, section 4.1.2)."""

from roadscene.weather.conditions import Weather

__all__ = ["Weather"]
