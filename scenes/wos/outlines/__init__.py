"""A domain's outline and its conditions, and the readers of files that hold one."""
