from django.apps.registry import Apps
from django.db import migrations, models


def copy_from_targets(apps: Apps, _: object) -> None:
    for target in apps.get_model("targets", "Target").objects.all():
        target.plans.filter(status="done").update(approval_hours=target.approval_hours)


class Migration(migrations.Migration):
    dependencies = [("plans", "0002_shards_claim_batches")]

    operations = [
        migrations.AddField(
            model_name="plan",
            name="approval_hours",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.RunPython(copy_from_targets, migrations.RunPython.noop),
    ]
