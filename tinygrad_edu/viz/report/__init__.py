"""Moved to regression/report."""
