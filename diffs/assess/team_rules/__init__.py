"""A team's own rules, in CEL, over the redacted plan. docs/rules.md describes them."""
