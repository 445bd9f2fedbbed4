from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def create_shared_wing(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("memories", "Wing").objects.get_or_create(
        name="preferences",
        defaults={
            "kind": "person",
            "sharing": "shared",
            "description": "Your own preferences, which hold in every project.",
        },
    )


class Migration(migrations.Migration):
    dependencies = [("memories", "0001_initial")]

    operations = [migrations.RunPython(create_shared_wing, migrations.RunPython.noop)]
