"""What every app shares: configuration, encryption, errors, jobs and paging."""
