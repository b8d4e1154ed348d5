"""Judging frames against their oracles."""
