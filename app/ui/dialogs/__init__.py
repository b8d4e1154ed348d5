"""Questions, and long jobs that each have a process of their own. Every dialog fits a screen of 1366 × 768."""
