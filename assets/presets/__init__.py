"""Scene files that ship with Simloupe."""
