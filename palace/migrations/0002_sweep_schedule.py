from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def add_schedules(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The sweep's is for a cluster that is started without `palace serve`."""
    for name in ("sweep", "organise"):
        apps.get_model("django_q", "Schedule").objects.get_or_create(
            name=name,
            defaults={
                "func": f"palace.tasks.{name}",
                "schedule_type": "I",
                "minutes": 1,
                "repeats": -1,
            },
        )


class Migration(migrations.Migration):
    dependencies = [
        ("palace", "0001_initial"),
        ("django_q", "0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more"),
    ]

    operations = [migrations.RunPython(add_schedules, migrations.RunPython.noop)]
