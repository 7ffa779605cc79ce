"""Users, roles, groups, API tokens and the ways to sign in."""
