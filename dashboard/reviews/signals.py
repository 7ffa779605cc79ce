from django.dispatch import Signal

# Sent whenever the webhooks are told about a plan, inside the transaction of the act, so a
# receiver should only queue a job. Its arguments are `event` (a webhooks.models.Event), `plan`,
# `standing`, and `data`, which is the `data` of the webhook's body.
plan_announced = Signal()
