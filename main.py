"""Runs Simloupe from a checkout: `uv run main.py`."""

from simloupe.cli import main

if __name__ == "__main__":
    main()
