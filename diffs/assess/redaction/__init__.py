"""Find secrets and hide them, before a plan is shown or stored."""
