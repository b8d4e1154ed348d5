"""How each integrator takes its steps on the device."""
