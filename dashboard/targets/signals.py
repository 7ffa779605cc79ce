from django.dispatch import Signal

# Sent with `target`, inside the transaction that changes its rules.
rules_changed = Signal()
