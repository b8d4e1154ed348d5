"""The lessons that come with Simloupe."""
