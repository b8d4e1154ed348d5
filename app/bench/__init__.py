"""Timing rows, in the schema accy.versus/v2."""
