from django.db import connection

from dashboard.plans.models import Plan


def copy_plan(plan, times):
    """Each copy is another input. bulk_create would take several seconds."""
    kept = (f for f in Plan._meta.concrete_fields if f.name not in ("id", "intent_digest"))
    columns = ", ".join(f'"{field.column}"' for field in kept)
    statement = f"INSERT INTO plans_plan (intent_digest, {columns}) SELECT %s, {columns} "
    values = [(f"{times}-{number}", plan.pk) for number in range(times)]
    with connection.cursor() as cursor:
        cursor.executemany(f"{statement} FROM plans_plan WHERE id = %s", values)
