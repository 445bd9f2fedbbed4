"""The database wakes the supervisor when there is work, in place of django-q2's schedules."""

from django.db import migrations

# Updates and deletes are announced by row, or the supervisor's own statements that change nothing
# would wake it again. PostgreSQL delivers a transaction's equal notifications once.
ANNOUNCED = [
    ("memories_drawer", "INSERT", "STATEMENT", "palace_jobs"),
    ("memories_pendingembedding", "INSERT", "STATEMENT", "palace_jobs"),
    ("memories_job", "INSERT OR UPDATE OR DELETE", "ROW", "palace_jobs"),
    ("memories_watch", "INSERT OR UPDATE OR DELETE", "ROW", "palace_jobs"),
    ("contacts_task", "INSERT OR UPDATE OR DELETE", "ROW", "palace_contacts"),
    ("contacts_delivery", "INSERT OR UPDATE OR DELETE", "ROW", "palace_contacts"),
    ("contacts_policy", "INSERT OR UPDATE OR DELETE", "ROW", "palace_contacts"),
]
FUNCTION = """
CREATE OR REPLACE FUNCTION palace_announce_work() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify(TG_ARGV[0], '');
    RETURN NULL;
END $$
"""
TRIGGERS = [
    f"CREATE TRIGGER announce_work AFTER {events} ON {table} FOR EACH {each}"
    f" EXECUTE FUNCTION palace_announce_work('{channel}')"
    for table, events, each, channel in ANNOUNCED
]


class Migration(migrations.Migration):
    dependencies = [
        ("palace", "0003_handed_drawer"),
        ("memories", "0008_vector_centre"),
        ("contacts", "0004_plain_names"),
    ]

    operations = [
        migrations.RunSQL([FUNCTION, *TRIGGERS], ["DROP FUNCTION palace_announce_work CASCADE"]),
        migrations.RunSQL(
            "DELETE FROM django_q_schedule WHERE func LIKE 'palace.tasks.%'", migrations.RunSQL.noop
        ),
    ]
