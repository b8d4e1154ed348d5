"""What every part of the window is built from: its theme, its timers and its plots."""
