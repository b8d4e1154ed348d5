"""Parameters: how they are declared, and how the settings that users type become their values."""
