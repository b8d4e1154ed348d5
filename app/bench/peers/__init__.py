"""Baselines in other systems, which `bench --peers` times beside ours."""
