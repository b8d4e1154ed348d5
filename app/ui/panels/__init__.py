"""The column on the right: checks, the comparison of tiers, and plots of diagnostics."""
