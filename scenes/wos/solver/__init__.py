"""Walks on stars on the device, from single points or from every pixel."""
