"""`clawbond doctor`: what is wrong, and the cure for each thing."""
