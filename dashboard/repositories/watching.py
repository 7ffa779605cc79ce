"""Notices what no signal announces, such as an approval that ran out or a stricter policy."""

from dashboard.core.jobs.models import UNFINISHED
from dashboard.repositories.models import ReportJob, Repository
from dashboard.repositories.scheduling import wake


def watch_statuses() -> None:
    for repository in Repository.objects.exclude(reportjob__status__in=UNFINISHED):
        from dashboard.repositories.reporting import is_due  # Slow to import.

        if is_due(repository):
            wake(ReportJob, repository.pk)
