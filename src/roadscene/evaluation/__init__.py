"""Scoring results against truth."""
