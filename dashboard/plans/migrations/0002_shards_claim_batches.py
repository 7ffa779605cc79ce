from django.apps.registry import Apps
from django.db import migrations

import dashboard.core.fields


def restart_shards(apps: Apps, _: object) -> None:
    """What they handed in covers a fixed share of the units, and no longer fits the others."""
    jobs = apps.get_model("plans", "PlanJob").objects
    handed_in = jobs.filter(status="done", plan__status__in=("queued", "running"))
    handed_in.update(
        status="queued",
        attempts=0,
        units_done=0,
        sealed_findings=b"",
        sent_at=None,
        finished_at=None,
    )


class Migration(migrations.Migration):
    dependencies = [("plans", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="planjob",
            name="batches",
            field=dashboard.core.fields.JsonTextField(db_default=[], default=list),
        ),
        migrations.AddField(
            model_name="planjob",
            name="parts",
            field=dashboard.core.fields.JsonTextField(db_default=[], default=list),
        ),
        migrations.RunPython(restart_shards, migrations.RunPython.noop),
    ]
