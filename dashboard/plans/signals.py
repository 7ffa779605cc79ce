from django.dispatch import Signal

# Sent with `plan`, inside the transaction that marks the plan as done.
plan_finished = Signal()
