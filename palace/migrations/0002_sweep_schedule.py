from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def schedule_sweep(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """So that due jobs also run where a cluster is started without `palace serve`."""
    apps.get_model("django_q", "Schedule").objects.get_or_create(
        name="sweep",
        defaults={"func": "palace.tasks.sweep", "schedule_type": "I", "minutes": 1, "repeats": -1},
    )


class Migration(migrations.Migration):
    dependencies = [
        ("palace", "0001_initial"),
        ("django_q", "0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more"),
    ]

    operations = [migrations.RunPython(schedule_sweep, migrations.RunPython.noop)]
