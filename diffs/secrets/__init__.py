"""Find secrets in objects and in text. `diffs.assess.redaction` then hides them."""
