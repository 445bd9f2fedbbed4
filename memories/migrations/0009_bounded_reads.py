from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

TALLIED = """status = 'active' AND kind IN ('turn', 'passage') AND world = 'real' AND persona = ''
    AND also_in = '{}' AND valid_from IS NULL AND valid_to IS NULL"""
KEEP_TALLIES = f"""
CREATE OR REPLACE FUNCTION memories_keep_tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM memories_tally;
    ELSE
        INSERT INTO memories_tally (wing, room, drawers)
        SELECT wing_id, room_id, count(*) * TG_ARGV[0]::int FROM changed WHERE {TALLIED}
        GROUP BY wing_id, room_id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_inserted AFTER INSERT ON memories_drawer
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION memories_keep_tally('1');
CREATE TRIGGER tally_updated_to AFTER UPDATE ON memories_drawer
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION memories_keep_tally('1');
CREATE TRIGGER tally_updated_from AFTER UPDATE ON memories_drawer
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION memories_keep_tally('-1');
CREATE TRIGGER tally_deleted AFTER DELETE ON memories_drawer
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION memories_keep_tally('-1');
CREATE TRIGGER tally_truncated AFTER TRUNCATE ON memories_drawer
    EXECUTE FUNCTION memories_keep_tally();
INSERT INTO memories_tally (wing, room, drawers)
SELECT wing_id, room_id, count(*) FROM memories_drawer WHERE {TALLIED} GROUP BY wing_id, room_id;
"""  # noqa: S608
DATE_STATEMENTS = """
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE memories_statement SET occurred_at = drawer.occurred_at
FROM memories_drawer drawer WHERE drawer.id = drawer_id;
"""
INDEXED = {
    "statement": "certainty >= 0.15 AND NOT is_reply",
    "change": "certainty >= 0.15 AND change >= 0.2",
}


def index_statements(apps: Any, schema_editor: Any) -> None:
    for pk, size in apps.get_model("memories", "VectorSpace").objects.values_list(
        "pk", "dimensions"
    ):
        for name, condition in INDEXED.items():
            schema_editor.execute(
                f"CREATE INDEX IF NOT EXISTS {name}_hnsw_{pk}_{size} ON memories_statement "
                f"USING hnsw ((vector::halfvec({size})) halfvec_ip_ops) "
                f"WHERE space_id = {pk} AND {condition}"
            )


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0008_vector_centre"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("wing", models.IntegerField()),
                ("room", models.BigIntegerField()),
                ("drawers", models.BigIntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="statement",
            name="occurred_at",
            field=models.DateTimeField(help_text="A copy of its drawer's.", null=True),
        ),
        migrations.AlterField(
            model_name="historicaldrawer",
            name="wing",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="memories.wing",
                verbose_name="wing",
            ),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(
                condition=models.Q(
                    ("status", "active"),
                    models.Q(
                        ("also_in", []),
                        ("kind__in", ["turn", "passage"]),
                        ("persona", ""),
                        ("valid_from__isnull", True),
                        ("valid_to__isnull", True),
                        ("world", "real"),
                        _negated=True,
                    ),
                ),
                fields=["wing"],
                name="drawer_untallied",
            ),
        ),
        migrations.AddIndex(
            model_name="historicaldrawer",
            index=models.Index(fields=["wing", "history_id"], name="revision_by_wing"),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(
                models.F("wing"),
                models.F("everywhere"),
                models.F("kind"),
                models.F("is_reply"),
                models.OrderBy(models.F("occurred_at"), descending=True, nulls_last=True),
                models.OrderBy(models.F("id"), descending=True),
                name="statement_by_time",
            ),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(
                models.F("wing"),
                models.F("everywhere"),
                models.OrderBy(models.F("occurred_at"), descending=True, nulls_last=True),
                models.OrderBy(models.F("id"), descending=True),
                condition=models.Q(("change__gte", 0.2)),
                name="statement_that_changes",
            ),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(
                condition=models.Q(("choice", ""), _negated=True),
                fields=["wing"],
                name="statement_chosen",
            ),
        ),
        migrations.RunSQL([KEEP_TALLIES], "DROP FUNCTION memories_keep_tally CASCADE"),
        migrations.RunSQL(
            [DATE_STATEMENTS, "SET CONSTRAINTS ALL DEFERRED"], migrations.RunSQL.noop
        ),
        migrations.RunPython(index_statements, migrations.RunPython.noop),
    ]
