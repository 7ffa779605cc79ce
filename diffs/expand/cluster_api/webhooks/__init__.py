"""What Cluster API's validating webhooks refuse. Each check yields its objections as text."""
