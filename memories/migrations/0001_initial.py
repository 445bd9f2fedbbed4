import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import pgvector.django.halfvec
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import memories.changes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="A hash of its path and the options.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "stamp",
                    models.CharField(help_text="The file's size and times, when it was opened."),
                ),
                ("finished", models.BooleanField(default=False)),
                (
                    "wing_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                (
                    "conversations",
                    models.PositiveIntegerField(default=0, help_text="Those finished."),
                ),
                ("line", models.PositiveBigIntegerField(default=1)),
                ("offset", models.PositiveBigIntegerField(default=0)),
                (
                    "witness",
                    models.CharField(blank=True, help_text="A hash of bytes before the offset."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Room",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=128, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "keywords",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="keywords",
                    ),
                ),
            ],
            options={
                "verbose_name": "room",
                "verbose_name_plural": "rooms",
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.new_uid,
                        editable=False,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("file", "Project file"),
                            ("conversation", "Conversation"),
                            ("document", "Document"),
                        ],
                        verbose_name="kind",
                    ),
                ),
                (
                    "key",
                    models.TextField(
                        db_collation="C",
                        help_text="A conversation's id, or a file's path in the project's main checkout.",
                        verbose_name="key",
                    ),
                ),
                ("title", models.TextField(blank=True, verbose_name="title")),
                ("format", models.CharField(blank=True, verbose_name="format")),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("world", models.CharField(default="real", verbose_name="world")),
                ("path", models.TextField(blank=True, verbose_name="last read from")),
                (
                    "mined_from",
                    models.TextField(
                        blank=True,
                        help_text="The file or folder that was named for mining.",
                        verbose_name="mined from",
                    ),
                ),
                ("mode", models.CharField(blank=True, verbose_name="mode")),
                ("extract", models.CharField(blank=True, verbose_name="extract")),
                (
                    "me",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="the user's names",
                    ),
                ),
                (
                    "missing",
                    models.BooleanField(
                        default=False,
                        help_text="Its file was not there when it was imported.",
                        verbose_name="missing",
                    ),
                ),
                (
                    "content_hash",
                    models.CharField(blank=True, db_collation="C", verbose_name="SHA-256"),
                ),
                (
                    "original",
                    models.FileField(
                        blank=True,
                        db_index=True,
                        help_text="A document's file, named by hash.",
                        upload_to="",
                        verbose_name="original",
                    ),
                ),
                (
                    "recipe",
                    models.CharField(
                        blank=True,
                        help_text="Changes with the rules by which the file is cut and filed.",
                    ),
                ),
                (
                    "stamp",
                    models.CharField(
                        blank=True, help_text="The file's size and time when it was read."
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "archived_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="archived"),
                ),
            ],
            options={
                "verbose_name": "source",
                "verbose_name_plural": "sources",
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.new_uid,
                        editable=False,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                (
                    "at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="time"),
                ),
                ("actor", models.TextField(verbose_name="actor")),
                (
                    "role",
                    models.CharField(
                        choices=[("agent", "Agent"), ("host", "Host"), ("owner", "Owner")],
                        verbose_name="role",
                    ),
                ),
                (
                    "token",
                    models.BigIntegerField(
                        blank=True,
                        help_text="Its number, as names can be used again.",
                        null=True,
                        verbose_name="token",
                    ),
                ),
                ("action", models.CharField(verbose_name="action")),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                ("counts", models.JSONField(default=dict, verbose_name="rows touched")),
                (
                    "subjects",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None, verbose_name="ids"
                    ),
                ),
            ],
            options={
                "verbose_name": "audit entry",
                "verbose_name_plural": "audit trail",
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["subjects"], name="audit_by_subject"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Drawer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.new_uid,
                        editable=False,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("text", models.TextField(verbose_name="text")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("turn", "Turn of a conversation"),
                            ("passage", "Passage of a file"),
                            ("note", "Note"),
                            ("fact", "Fact"),
                            ("diary", "Diary entry"),
                            ("contact", "Message sent to the user"),
                            ("procedure", "Procedure"),
                            ("experience", "Shared experience"),
                            ("relationship", "Relationship"),
                            ("commitment", "Commitment"),
                            ("outcome", "Outcome of a commitment"),
                            ("checkpoint", "Checkpoint"),
                            ("narrative", "Summary or portrait"),
                            ("agreement", "Role agreement"),
                            ("hypothesis", "Hypothesis"),
                            ("prediction", "Prediction"),
                            ("assessment", "Assessment"),
                        ],
                        default="note",
                        verbose_name="kind",
                    ),
                ),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("decision", "Decision"),
                                ("preference", "Preference"),
                                ("milestone", "Milestone"),
                                ("problem", "Problem"),
                                ("emotional", "Emotional"),
                            ]
                        ),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="tags",
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("user", "The user"),
                            ("other_person", "Another person"),
                            ("assistant", "An assistant"),
                            ("tool", "A tool"),
                            ("document", "A document"),
                            ("inference", "A model's inference"),
                        ],
                        verbose_name="origin",
                    ),
                ),
                ("speaker", models.CharField(blank=True, verbose_name="speaker")),
                (
                    "generated_by",
                    models.TextField(
                        blank=True,
                        help_text="The model that Palace had write these words.",
                        verbose_name="generated by",
                    ),
                ),
                (
                    "also_in",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="further rooms",
                    ),
                ),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("world", models.CharField(default="real", verbose_name="world")),
                ("position", models.PositiveIntegerField(default=0, verbose_name="position")),
                ("locator", models.JSONField(blank=True, default=dict, verbose_name="place")),
                (
                    "turn_key",
                    models.CharField(
                        blank=True, db_collation="C", help_text="The same in every copy of a turn."
                    ),
                ),
                (
                    "part",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts the pieces of a long turn."
                    ),
                ),
                (
                    "mined_hash",
                    models.CharField(
                        blank=True,
                        help_text="Of the words as the source had them, whatever was corrected since.",
                    ),
                ),
                (
                    "left_source",
                    models.BooleanField(
                        default=False,
                        help_text="Mining retired this drawer, and revives it if the source has it again.",
                    ),
                ),
                (
                    "occurred_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="occurred"),
                ),
                (
                    "valid_from",
                    models.DateTimeField(blank=True, null=True, verbose_name="valid from"),
                ),
                (
                    "valid_to",
                    models.DateTimeField(blank=True, null=True, verbose_name="valid until"),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="stored"),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("needs_review", "Needs review"),
                            ("superseded", "Superseded"),
                            ("refuted", "Refuted"),
                            ("retracted", "Retracted"),
                            ("archived", "Archived"),
                        ],
                        default="active",
                        verbose_name="status",
                    ),
                ),
                (
                    "held_until",
                    models.DateTimeField(
                        blank=True,
                        help_text="It was right until then, and was superseded because things changed.",
                        null=True,
                        verbose_name="held until",
                    ),
                ),
                (
                    "doubt",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("evidence", "Its evidence changed"),
                            ("conflict", "It conflicts with another"),
                            ("uncorrected", "Its correction was withdrawn"),
                            ("repeats", "It repeats words that were corrected"),
                        ],
                        verbose_name="doubt",
                    ),
                ),
                (
                    "corrected",
                    models.BooleanField(
                        default=False,
                        help_text="These words come from a correction.",
                        verbose_name="corrected",
                    ),
                ),
                (
                    "confirmed",
                    models.BooleanField(
                        default=False,
                        help_text="The owner vouches for it.",
                        verbose_name="confirmed",
                    ),
                ),
                (
                    "unreviewed",
                    models.BooleanField(
                        default=False,
                        help_text="An agent changed what a person said, and the owner has not looked yet.",
                        verbose_name="awaits review",
                    ),
                ),
                ("importance", models.FloatField(default=0.5, verbose_name="importance")),
                ("pinned", models.BooleanField(default=False, verbose_name="pinned")),
                ("revision", models.PositiveIntegerField(default=1, verbose_name="revision")),
                (
                    "superseded_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="supersedes",
                        to="memories.drawer",
                        verbose_name="superseded by",
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="drawers",
                        to="memories.room",
                        verbose_name="room",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="drawers",
                        to="memories.source",
                        verbose_name="source",
                    ),
                ),
            ],
            options={
                "verbose_name": "drawer",
                "verbose_name_plural": "drawers",
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[],
            options={
                "verbose_name": "drawer to review",
                "verbose_name_plural": "drawers to review",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("memories.drawer",),
        ),
        migrations.CreateModel(
            name="ModelRole",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("extraction", "Extraction"),
                            ("conflict", "Conflict"),
                            ("summary", "Summary"),
                            ("rerank", "Rerank"),
                            ("embedding", "Embedding"),
                            ("image_embedding", "Image embedding"),
                            ("vision", "Vision"),
                            ("asr", "Speech recognition"),
                        ],
                        unique=True,
                        verbose_name="role",
                    ),
                ),
                ("endpoint", models.TextField(verbose_name="endpoint")),
                ("model", models.TextField(verbose_name="model")),
                (
                    "key_variable",
                    models.CharField(blank=True, verbose_name="variable that holds the key"),
                ),
                (
                    "timeout_seconds",
                    models.PositiveSmallIntegerField(
                        default=120, verbose_name="timeout in seconds"
                    ),
                ),
                (
                    "daily_tokens",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="tokens a day"),
                ),
                ("query_prefix", models.TextField(blank=True, verbose_name="prefix of queries")),
                ("passage_prefix", models.TextField(blank=True, verbose_name="prefix of passages")),
                (
                    "dimensions",
                    models.PositiveSmallIntegerField(
                        blank=True, null=True, verbose_name="dimensions"
                    ),
                ),
            ],
            options={
                "verbose_name": "model role",
                "verbose_name_plural": "model roles",
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "role__in",
                                [
                                    "extraction",
                                    "conflict",
                                    "summary",
                                    "rerank",
                                    "embedding",
                                    "image_embedding",
                                    "vision",
                                    "asr",
                                ],
                            )
                        ),
                        name="model_role_role_is_known",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "mark",
                        "source",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "mark",
                    models.CharField(
                        db_collation="C", help_text="Of a source, a turn or a sentence."
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        db_collation="C", help_text="Of the key of the source it was in."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "indexes": [models.Index(fields=["source"], name="tombstone_by_source")],
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("extraction", "Extraction"),
                            ("conflict", "Conflict"),
                            ("summary", "Summary"),
                            ("rerank", "Rerank"),
                            ("embedding", "Embedding"),
                            ("image_embedding", "Image embedding"),
                            ("vision", "Vision"),
                            ("asr", "Speech recognition"),
                        ],
                        verbose_name="role",
                    ),
                ),
                ("day", models.DateField(verbose_name="day")),
                ("requests", models.PositiveIntegerField(default=0, verbose_name="requests")),
                (
                    "input_tokens",
                    models.PositiveBigIntegerField(default=0, verbose_name="tokens in"),
                ),
                (
                    "output_tokens",
                    models.PositiveBigIntegerField(default=0, verbose_name="tokens out"),
                ),
            ],
            options={
                "verbose_name": "model usage",
                "verbose_name_plural": "model usage",
                "constraints": [
                    models.UniqueConstraint(fields=("role", "day"), name="usage_of_a_day")
                ],
            },
        ),
        migrations.CreateModel(
            name="VectorSpace",
            fields=[
                ("id", models.SmallAutoField(primary_key=True, serialize=False)),
                ("fingerprint", models.CharField(unique=True)),
                ("model", models.TextField()),
                ("dimensions", models.PositiveSmallIntegerField()),
                (
                    "served_as",
                    models.JSONField(
                        blank=True,
                        help_text="The embedding role's terms, if an endpoint made it.",
                        null=True,
                    ),
                ),
                (
                    "serving",
                    models.BooleanField(
                        default=False,
                        help_text="Searches use this space, while any other is still being filled.",
                    ),
                ),
                (
                    "drawers_per_second",
                    models.FloatField(
                        blank=True, help_text="How fast it was filled lately.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("serving", True)),
                        fields=("serving",),
                        name="one_space_serves",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Wing",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=128, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("project", "Project"),
                            ("person", "Person"),
                            ("library", "Library"),
                            ("diary", "Diary"),
                        ],
                        default="project",
                        verbose_name="kind",
                    ),
                ),
                (
                    "sharing",
                    models.CharField(
                        choices=[
                            ("private", "Private: searched only when named"),
                            ("normal", "Normal"),
                            ("shared", "Shared: recalled in every project"),
                        ],
                        default="normal",
                        verbose_name="sharing",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "daily_diary",
                    models.BooleanField(
                        default=False,
                        help_text="The summary role writes an entry for each day.",
                        verbose_name="daily diary",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
            ],
            options={
                "verbose_name": "wing",
                "verbose_name_plural": "wings",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Upper("name"),
                        name="wing_name_is_unique",
                        violation_error_message="Another wing has this name. Merge the two instead.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("sharing__in", ["private", "normal", "shared"])),
                        name="wing_sharing_is_known",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.new_uid,
                        editable=False,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("path", models.TextField(unique=True, verbose_name="folder")),
                ("mode", models.CharField(verbose_name="mode")),
                ("extract", models.CharField(verbose_name="extract")),
                (
                    "extra_paths",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        size=None,
                        verbose_name="extra paths",
                    ),
                ),
                (
                    "me",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        size=None,
                        verbose_name="the user's names",
                    ),
                ),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("world", models.CharField(blank=True, verbose_name="world")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="next sync"
                    ),
                ),
                (
                    "force",
                    models.BooleanField(default=False, help_text="The next sync reads every file."),
                ),
                (
                    "synced_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="last synced"),
                ),
                ("counts", models.JSONField(blank=True, default=dict, verbose_name="last sync")),
                (
                    "problems",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="problems",
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "watched folder",
                "verbose_name_plural": "watched folders",
            },
        ),
        migrations.AddField(
            model_name="source",
            name="wing",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sources",
                to="memories.wing",
                verbose_name="wing",
            ),
        ),
        migrations.AddField(
            model_name="room",
            name="wing",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rooms",
                to="memories.wing",
                verbose_name="wing",
            ),
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "term",
                        "wing",
                        "weight",
                        "drawer",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "weight",
                    models.SmallIntegerField(
                        help_text="BM25's term frequency factor, in thousandths."
                    ),
                ),
                ("term", models.TextField(db_collation="C")),
                (
                    "drawer",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="postings",
                        to="memories.drawer",
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.wing",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.new_uid,
                        editable=False,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("kind", models.CharField(verbose_name="kind")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("awaiting_configuration", "Awaiting configuration"),
                            ("failed", "Failed"),
                            ("done", "Done"),
                        ],
                        default="pending",
                        verbose_name="state",
                    ),
                ),
                (
                    "payload",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Arguments, and where to resume. Never stored text.",
                    ),
                ),
                ("done", models.PositiveIntegerField(default=0, verbose_name="done")),
                ("total", models.PositiveIntegerField(default=0, verbose_name="total")),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="Since the job last made progress.",
                        verbose_name="attempts",
                    ),
                ),
                ("message", models.TextField(blank=True, verbose_name="message")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="When a worker may next take it. For a running job, its lease's end.",
                        verbose_name="due",
                    ),
                ),
                (
                    "lease",
                    models.UUIDField(
                        blank=True, help_text="Names the run that holds it.", null=True
                    ),
                ),
                ("enqueued_at", models.DateTimeField(blank=True, null=True)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "finished_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="finished"),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="memories.source",
                        verbose_name="source",
                    ),
                ),
                (
                    "watch",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="memories.watch",
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "job",
                "verbose_name_plural": "jobs",
            },
        ),
        migrations.CreateModel(
            name="HistoricalSource",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(
                        db_index=True,
                        default=memories.changes.new_uid,
                        editable=False,
                        verbose_name="id",
                    ),
                ),
                (
                    "history_actor",
                    models.TextField(default=memories.changes.current_actor, verbose_name="actor"),
                ),
                (
                    "history_change",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.current_change,
                        verbose_name="audit entry",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("file", "Project file"),
                            ("conversation", "Conversation"),
                            ("document", "Document"),
                        ],
                        verbose_name="kind",
                    ),
                ),
                (
                    "key",
                    models.TextField(
                        help_text="A conversation's id, or a file's path in the project's main checkout.",
                        verbose_name="key",
                    ),
                ),
                ("title", models.TextField(blank=True, verbose_name="title")),
                ("format", models.CharField(blank=True, verbose_name="format")),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("world", models.CharField(default="real", verbose_name="world")),
                ("path", models.TextField(blank=True, verbose_name="last read from")),
                (
                    "mined_from",
                    models.TextField(
                        blank=True,
                        help_text="The file or folder that was named for mining.",
                        verbose_name="mined from",
                    ),
                ),
                ("mode", models.CharField(blank=True, verbose_name="mode")),
                ("extract", models.CharField(blank=True, verbose_name="extract")),
                (
                    "me",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="the user's names",
                    ),
                ),
                (
                    "missing",
                    models.BooleanField(
                        default=False,
                        help_text="Its file was not there when it was imported.",
                        verbose_name="missing",
                    ),
                ),
                ("content_hash", models.CharField(blank=True, verbose_name="SHA-256")),
                (
                    "original",
                    models.TextField(
                        blank=True,
                        db_index=True,
                        help_text="A document's file, named by hash.",
                        max_length=100,
                        verbose_name="original",
                    ),
                ),
                (
                    "recipe",
                    models.CharField(
                        blank=True,
                        help_text="Changes with the rules by which the file is cut and filed.",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "archived_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="archived"),
                ),
                ("history_change_reason", models.TextField(null=True)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical source",
                "verbose_name_plural": "historical sources",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalRoom",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                (
                    "history_actor",
                    models.TextField(default=memories.changes.current_actor, verbose_name="actor"),
                ),
                (
                    "history_change",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.current_change,
                        verbose_name="audit entry",
                    ),
                ),
                ("name", models.CharField(max_length=128, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "keywords",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="keywords",
                    ),
                ),
                ("history_change_reason", models.TextField(null=True)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical room",
                "verbose_name_plural": "historical rooms",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalDrawer",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(
                        default=memories.changes.new_uid, editable=False, verbose_name="id"
                    ),
                ),
                (
                    "history_actor",
                    models.TextField(default=memories.changes.current_actor, verbose_name="actor"),
                ),
                (
                    "history_change",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.current_change,
                        verbose_name="audit entry",
                    ),
                ),
                ("text", models.TextField(verbose_name="text")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("turn", "Turn of a conversation"),
                            ("passage", "Passage of a file"),
                            ("note", "Note"),
                            ("fact", "Fact"),
                            ("diary", "Diary entry"),
                            ("contact", "Message sent to the user"),
                            ("procedure", "Procedure"),
                            ("experience", "Shared experience"),
                            ("relationship", "Relationship"),
                            ("commitment", "Commitment"),
                            ("outcome", "Outcome of a commitment"),
                            ("checkpoint", "Checkpoint"),
                            ("narrative", "Summary or portrait"),
                            ("agreement", "Role agreement"),
                            ("hypothesis", "Hypothesis"),
                            ("prediction", "Prediction"),
                            ("assessment", "Assessment"),
                        ],
                        default="note",
                        verbose_name="kind",
                    ),
                ),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("decision", "Decision"),
                                ("preference", "Preference"),
                                ("milestone", "Milestone"),
                                ("problem", "Problem"),
                                ("emotional", "Emotional"),
                            ]
                        ),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="tags",
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("user", "The user"),
                            ("other_person", "Another person"),
                            ("assistant", "An assistant"),
                            ("tool", "A tool"),
                            ("document", "A document"),
                            ("inference", "A model's inference"),
                        ],
                        verbose_name="origin",
                    ),
                ),
                ("speaker", models.CharField(blank=True, verbose_name="speaker")),
                (
                    "generated_by",
                    models.TextField(
                        blank=True,
                        help_text="The model that Palace had write these words.",
                        verbose_name="generated by",
                    ),
                ),
                (
                    "also_in",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="further rooms",
                    ),
                ),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("world", models.CharField(default="real", verbose_name="world")),
                ("position", models.PositiveIntegerField(default=0, verbose_name="position")),
                ("locator", models.JSONField(blank=True, default=dict, verbose_name="place")),
                (
                    "turn_key",
                    models.CharField(blank=True, help_text="The same in every copy of a turn."),
                ),
                (
                    "part",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts the pieces of a long turn."
                    ),
                ),
                (
                    "mined_hash",
                    models.CharField(
                        blank=True,
                        help_text="Of the words as the source had them, whatever was corrected since.",
                    ),
                ),
                (
                    "left_source",
                    models.BooleanField(
                        default=False,
                        help_text="Mining retired this drawer, and revives it if the source has it again.",
                    ),
                ),
                (
                    "occurred_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="occurred"),
                ),
                (
                    "valid_from",
                    models.DateTimeField(blank=True, null=True, verbose_name="valid from"),
                ),
                (
                    "valid_to",
                    models.DateTimeField(blank=True, null=True, verbose_name="valid until"),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="stored"),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("needs_review", "Needs review"),
                            ("superseded", "Superseded"),
                            ("refuted", "Refuted"),
                            ("retracted", "Retracted"),
                            ("archived", "Archived"),
                        ],
                        default="active",
                        verbose_name="status",
                    ),
                ),
                (
                    "held_until",
                    models.DateTimeField(
                        blank=True,
                        help_text="It was right until then, and was superseded because things changed.",
                        null=True,
                        verbose_name="held until",
                    ),
                ),
                (
                    "doubt",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("evidence", "Its evidence changed"),
                            ("conflict", "It conflicts with another"),
                            ("uncorrected", "Its correction was withdrawn"),
                            ("repeats", "It repeats words that were corrected"),
                        ],
                        verbose_name="doubt",
                    ),
                ),
                (
                    "corrected",
                    models.BooleanField(
                        default=False,
                        help_text="These words come from a correction.",
                        verbose_name="corrected",
                    ),
                ),
                (
                    "confirmed",
                    models.BooleanField(
                        default=False,
                        help_text="The owner vouches for it.",
                        verbose_name="confirmed",
                    ),
                ),
                (
                    "unreviewed",
                    models.BooleanField(
                        default=False,
                        help_text="An agent changed what a person said, and the owner has not looked yet.",
                        verbose_name="awaits review",
                    ),
                ),
                ("importance", models.FloatField(default=0.5, verbose_name="importance")),
                ("pinned", models.BooleanField(default=False, verbose_name="pinned")),
                ("revision", models.PositiveIntegerField(default=1, verbose_name="revision")),
                ("history_change_reason", models.TextField(null=True)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.drawer",
                        verbose_name="superseded by",
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.room",
                        verbose_name="room",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.source",
                        verbose_name="source",
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical drawer",
                "verbose_name_plural": "historical drawers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Folder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField(unique=True, verbose_name="path")),
                (
                    "fingerprint",
                    models.TextField(blank=True, help_text="Recognises the folder after a move."),
                ),
                (
                    "mined",
                    models.BooleanField(
                        default=False,
                        help_text="It was mined whole, so its subfolders share its wing.",
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="folders",
                        to="memories.wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "folder",
                "verbose_name_plural": "folders",
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "drawer",
                        "space",
                        "ordinal",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("ordinal", models.PositiveSmallIntegerField()),
                ("text_hash", models.CharField(db_collation="C")),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                (
                    "drawer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embeddings",
                        to="memories.drawer",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.vectorspace",
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.wing",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="drawer",
            name="wing",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="drawers",
                to="memories.wing",
                verbose_name="wing",
            ),
        ),
        migrations.CreateModel(
            name="WingAlias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=128, verbose_name="name")),
                (
                    "wing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="memories.wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "former name",
                "verbose_name_plural": "former names",
            },
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "relation",
                    models.CharField(
                        choices=[
                            ("rests_on", "Rests on"),
                            ("corrects", "Corrects"),
                            ("stems_from", "Stems from"),
                            ("kept", "Says it was kept"),
                            ("dropped", "Says it was dropped"),
                        ],
                        default="rests_on",
                        verbose_name="relation",
                    ),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(
                        help_text="Of the cited drawer.", verbose_name="revision"
                    ),
                ),
                ("quote", models.TextField(blank=True, verbose_name="quote")),
                (
                    "from_revision",
                    models.PositiveIntegerField(
                        help_text="The drawer's first revision with this link."
                    ),
                ),
                (
                    "until_revision",
                    models.PositiveIntegerField(
                        blank=True, help_text="The drawer's first revision without it.", null=True
                    ),
                ),
                (
                    "cited",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="citations",
                        to="memories.drawer",
                    ),
                ),
                (
                    "drawer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evidence",
                        to="memories.drawer",
                    ),
                ),
            ],
            options={
                "verbose_name": "evidence",
                "verbose_name_plural": "evidence",
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "relation__in",
                                ["rests_on", "corrects", "stems_from", "kept", "dropped"],
                            )
                        ),
                        name="evidence_relation_is_known",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("drawer", models.F("cited")), _negated=True),
                        name="evidence_is_another",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("until_revision", None)),
                        fields=("drawer", "cited", "relation"),
                        name="evidence_counts_once",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalModelRole",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                (
                    "history_actor",
                    models.TextField(default=memories.changes.current_actor, verbose_name="actor"),
                ),
                (
                    "history_change",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.current_change,
                        verbose_name="audit entry",
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("extraction", "Extraction"),
                            ("conflict", "Conflict"),
                            ("summary", "Summary"),
                            ("rerank", "Rerank"),
                            ("embedding", "Embedding"),
                            ("image_embedding", "Image embedding"),
                            ("vision", "Vision"),
                            ("asr", "Speech recognition"),
                        ],
                        db_index=True,
                        verbose_name="role",
                    ),
                ),
                ("endpoint", models.TextField(verbose_name="endpoint")),
                ("model", models.TextField(verbose_name="model")),
                (
                    "key_variable",
                    models.CharField(blank=True, verbose_name="variable that holds the key"),
                ),
                (
                    "timeout_seconds",
                    models.PositiveSmallIntegerField(
                        default=120, verbose_name="timeout in seconds"
                    ),
                ),
                (
                    "daily_tokens",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="tokens a day"),
                ),
                ("query_prefix", models.TextField(blank=True, verbose_name="prefix of queries")),
                ("passage_prefix", models.TextField(blank=True, verbose_name="prefix of passages")),
                (
                    "dimensions",
                    models.PositiveSmallIntegerField(
                        blank=True, null=True, verbose_name="dimensions"
                    ),
                ),
                ("history_change_reason", models.TextField(null=True)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical model role",
                "verbose_name_plural": "historical model roles",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "indexes": [
                    models.Index(fields=["history_change"], name="memories_hi_history_d34d37_idx")
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalWing",
            fields=[
                (
                    "history_actor",
                    models.TextField(default=memories.changes.current_actor, verbose_name="actor"),
                ),
                (
                    "history_change",
                    models.TextField(
                        db_collation="C",
                        default=memories.changes.current_change,
                        verbose_name="audit entry",
                    ),
                ),
                ("id", models.IntegerField(blank=True, db_index=True)),
                ("name", models.CharField(max_length=128, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("project", "Project"),
                            ("person", "Person"),
                            ("library", "Library"),
                            ("diary", "Diary"),
                        ],
                        default="project",
                        verbose_name="kind",
                    ),
                ),
                (
                    "sharing",
                    models.CharField(
                        choices=[
                            ("private", "Private: searched only when named"),
                            ("normal", "Normal"),
                            ("shared", "Shared: recalled in every project"),
                        ],
                        default="normal",
                        verbose_name="sharing",
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "daily_diary",
                    models.BooleanField(
                        default=False,
                        help_text="The summary role writes an entry for each day.",
                        verbose_name="daily diary",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("history_change_reason", models.TextField(null=True)),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical wing",
                "verbose_name_plural": "historical wings",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "indexes": [
                    models.Index(fields=["history_change"], name="memories_hi_history_9a4e71_idx")
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Medium",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="The same while its content is. Its drawers' locators have it."
                    ),
                ),
                ("kind", models.CharField()),
                ("locator", models.JSONField(default=dict)),
                (
                    "steps_done",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), default=list, size=None
                    ),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField(null=True)),
                ("vector_fingerprint", models.TextField(blank=True)),
                (
                    "drawer",
                    models.ForeignKey(
                        help_text="What a search for pictures gives for it.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pictures",
                        to="memories.drawer",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="media",
                        to="memories.source",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "key"), name="medium_is_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="Capture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.CharField(db_collation="C")),
                ("words", models.CharField(db_collation="C", help_text="A hash, with the origin.")),
                (
                    "turn_key",
                    models.CharField(db_collation="C", help_text="Of the drawers that hold it."),
                ),
                (
                    "is_logged",
                    models.BooleanField(default=False, help_text="The log's turn has been met."),
                ),
                ("at", models.DateTimeField()),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="captures",
                        to="memories.source",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_logged", False)),
                        fields=["words"],
                        name="capture_that_waits",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("source", "event"), name="capture_is_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="PendingEmbedding",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "drawer",
                        "space",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "live",
                    models.BooleanField(
                        default=False, help_text="Just said, so it goes before imports."
                    ),
                ),
                (
                    "drawer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.drawer",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pending",
                        to="memories.vectorspace",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["space", "live", "drawer"], name="embedding_order")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["content_hash"], name="source_by_content"),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["key"], name="source_by_key"),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(
                condition=models.Q(("archived_at", None), ("key__startswith", "import:")),
                fields=["title"],
                name="source_that_was_imported",
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("wing", "key"), name="source_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="room",
            constraint=models.UniqueConstraint(
                models.F("wing"),
                django.db.models.functions.text.Upper("name"),
                name="room_is_unique",
            ),
        ),
        migrations.AddIndex(
            model_name="posting",
            index=models.Index(
                fields=["term", "weight"], include=("wing", "drawer"), name="posting_in_any_wing"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "due_at"], name="job_by_due_time"),
        ),
        migrations.AddIndex(
            model_name="historicalsource",
            index=models.Index(fields=["history_change"], name="memories_hi_history_ff1706_idx"),
        ),
        migrations.AddIndex(
            model_name="historicalroom",
            index=models.Index(fields=["history_change"], name="memories_hi_history_bf5b9c_idx"),
        ),
        migrations.AddIndex(
            model_name="historicaldrawer",
            index=models.Index(fields=["history_change"], name="memories_hi_history_6b6f44_idx"),
        ),
        migrations.AddIndex(
            model_name="embedding",
            index=models.Index(fields=["text_hash"], name="embedding_by_text"),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(fields=["wing", "occurred_at"], name="drawer_by_wing_and_time"),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(fields=["source", "position"], name="drawer_by_place"),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(fields=["occurred_at"], name="drawer_by_time"),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(
                condition=models.Q(
                    ("kind__in", ("note", "procedure", "experience", "relationship", "commitment")),
                    ("pinned", True),
                    ("importance__gt", 0.5),
                    _connector="OR",
                ),
                fields=["wing"],
                name="drawer_that_stands_out",
            ),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(
                condition=models.Q(("kind__in", ["turn", "passage"]), _negated=True),
                fields=["kind", "wing"],
                name="drawer_of_a_rare_kind",
            ),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(
                condition=models.Q(("status", "active")),
                fields=["wing", "room"],
                name="drawer_to_count",
            ),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(
                condition=models.Q(("status", "active"), _negated=True),
                fields=["status", "id"],
                name="drawer_set_aside",
            ),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(fields=["origin"], name="drawer_by_origin"),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=django.contrib.postgres.indexes.GinIndex(fields=["tags"], name="drawer_by_tag"),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["also_in"], name="drawer_by_further_room"
            ),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(
                condition=models.Q(
                    ("status", "needs_review"), ("unreviewed", True), _connector="OR"
                ),
                fields=["id"],
                name="drawer_for_review",
            ),
        ),
        migrations.AddIndex(
            model_name="drawer",
            index=models.Index(
                condition=models.Q(("origin", "user")),
                fields=["wing", "occurred_at"],
                name="drawer_of_the_user",
            ),
        ),
        migrations.AddConstraint(
            model_name="drawer",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "origin__in",
                        ["user", "other_person", "assistant", "tool", "document", "inference"],
                    )
                ),
                name="drawer_origin_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="drawer",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        [
                            "active",
                            "needs_review",
                            "superseded",
                            "refuted",
                            "retracted",
                            "archived",
                        ],
                    )
                ),
                name="drawer_status_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="drawer",
            constraint=models.CheckConstraint(
                condition=models.Q(("text", ""), _negated=True), name="drawer_has_text"
            ),
        ),
        migrations.AddConstraint(
            model_name="drawer",
            constraint=models.CheckConstraint(
                condition=models.Q(("importance__range", (0, 1))),
                name="drawer_importance_is_a_share",
            ),
        ),
        migrations.AddConstraint(
            model_name="drawer",
            constraint=models.CheckConstraint(
                condition=models.Q(("valid_to__gt", models.F("valid_from"))),
                name="drawer_ends_after_it_starts",
            ),
        ),
        migrations.AddConstraint(
            model_name="drawer",
            constraint=models.CheckConstraint(
                condition=models.Q(("held_until", None), ("status", "superseded"), _connector="OR"),
                name="drawer_held_until_it_was_superseded",
            ),
        ),
        migrations.AddConstraint(
            model_name="drawer",
            constraint=models.UniqueConstraint(
                condition=models.Q(("turn_key", ""), _negated=True),
                fields=("turn_key", "part", "wing"),
                name="turn_is_stored_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="wingalias",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Upper("name"), name="wing_alias_is_unique"
            ),
        ),
    ]
