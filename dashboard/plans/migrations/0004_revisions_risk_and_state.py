import django.db.models.deletion
from django.db import migrations, models

import dashboard.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0003_plan_approval_hours"),
    ]

    operations = [
        migrations.AddField(
            model_name="plan",
            name="apply_state",
            field=models.CharField(
                choices=[
                    ("applying", "Applying"),
                    ("applied", "Applied"),
                    ("applied-differs", "Differs"),
                    ("manifests-only", "Manifests Only"),
                    ("partly-applied", "Partly"),
                    ("stale", "Stale"),
                    ("apply-failed", "Failed"),
                ],
                db_default="",
                default="",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="plan",
            name="approval_announced",
            field=models.BooleanField(db_default=False, db_index=True, default=False),
        ),
        migrations.AddField(
            model_name="plan",
            name="co_authors",
            field=dashboard.core.fields.JsonTextField(db_default=[], default=list),
        ),
        migrations.AddField(
            model_name="plan",
            name="first_revision",
            field=models.PositiveBigIntegerField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="plan",
            name="risk",
            field=models.CharField(db_default="", default="", max_length=10),
        ),
        migrations.AddField(
            model_name="plan",
            name="search",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="plan",
            name="superseded_by",
            field=models.PositiveBigIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="plan",
            name="supersedes",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="plans.plan",
            ),
        ),
    ]
