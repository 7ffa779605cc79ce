"""Hide the secrets that `diffs.secrets` finds, before a plan is shown or stored."""
