from django.dispatch import Signal

# Sent with `plan`, inside the transaction that marks it done.
plan_finished = Signal()
