"""A solution's colours, what is drawn over them, and the tools that edit a problem there."""
