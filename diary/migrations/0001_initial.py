import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import memories.changes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("memories", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="checkpoint",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                ("work", models.CharField(verbose_name="piece of work")),
                ("finished", models.BooleanField(default=False, verbose_name="finished")),
            ],
            options={
                "verbose_name": "checkpoint",
                "verbose_name_plural": "checkpoints",
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="entry",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                ("agent", models.CharField(db_index=True, verbose_name="agent")),
            ],
            options={
                "verbose_name": "diary entry",
                "verbose_name_plural": "diary entries",
            },
        ),
        migrations.CreateModel(
            name="Hypothesis",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="hypothesis",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                ("context", models.TextField(verbose_name="where it applies")),
                ("basis", models.TextField(blank=True, verbose_name="basis")),
                ("agent_version", models.CharField(db_index=True, verbose_name="agent version")),
            ],
            options={
                "verbose_name": "hypothesis",
                "verbose_name_plural": "hypotheses",
            },
        ),
        migrations.CreateModel(
            name="Writing",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memories.job",
                    ),
                ),
                (
                    "drawers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
                (
                    "revisions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        default=list,
                        help_text="Of those read so far.",
                        size=None,
                    ),
                ),
                (
                    "notes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "folded",
                    models.PositiveIntegerField(
                        default=0, help_text="Notes that this round has condensed."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Agreement",
            fields=[],
            options={
                "verbose_name": "role agreement",
                "verbose_name_plural": "role agreements",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("memories.drawer",),
        ),
        migrations.CreateModel(
            name="Commitment",
            fields=[],
            options={
                "verbose_name": "commitment",
                "verbose_name_plural": "commitments",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("memories.drawer",),
        ),
        migrations.CreateModel(
            name="Narrative",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="narrative",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                (
                    "form",
                    models.CharField(
                        choices=[
                            ("conversation", "Summary of a conversation"),
                            ("family", "Summary of a topic"),
                            ("volume", "Prose of a volume"),
                            ("day", "Diary of a day"),
                            ("portrait", "Portrait of a person"),
                            ("self", "An agent's own story"),
                        ],
                        verbose_name="form",
                    ),
                ),
                (
                    "subject",
                    models.TextField(
                        db_index=True,
                        help_text="A source's, family's or volume's id, a day, or a name.",
                        verbose_name="subject",
                    ),
                ),
                (
                    "all_wings",
                    models.BooleanField(
                        default=False, help_text="It draws on all that are not private."
                    ),
                ),
                ("published", models.BooleanField(default=False, verbose_name="published")),
            ],
            options={
                "verbose_name": "narrative",
                "verbose_name_plural": "narratives",
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "form__in",
                                ["conversation", "family", "volume", "day", "portrait", "self"],
                            )
                        ),
                        name="narrative_form_is_known",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Prediction",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="prediction",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                (
                    "hypothesis_revision",
                    models.PositiveIntegerField(verbose_name="revision of the hypothesis"),
                ),
                (
                    "case_key",
                    models.CharField(
                        db_index=True,
                        help_text="A hash of the case, whatever its spacing and capitals.",
                    ),
                ),
                ("information", models.TextField(blank=True, verbose_name="what was known")),
                ("probability", models.FloatField(verbose_name="probability")),
                (
                    "generic_probability",
                    models.FloatField(blank=True, null=True, verbose_name="a generic agent's"),
                ),
                (
                    "hypothesis",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="predictions",
                        to="diary.hypothesis",
                        verbose_name="hypothesis",
                    ),
                ),
            ],
            options={
                "verbose_name": "prediction",
                "verbose_name_plural": "predictions",
            },
        ),
        migrations.CreateModel(
            name="Assessment",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                ("outcome", models.BooleanField(blank=True, null=True, verbose_name="outcome")),
                (
                    "prediction",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assessments",
                        to="diary.prediction",
                    ),
                ),
            ],
            options={
                "verbose_name": "assessment",
                "verbose_name_plural": "assessments",
            },
        ),
        migrations.CreateModel(
            name="Volume",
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
                ("world", models.CharField(default="real", verbose_name="world")),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("published", "Published"),
                            ("archived", "Archived"),
                        ],
                        default="draft",
                        verbose_name="state",
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1, verbose_name="revision")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                ("title", models.CharField(verbose_name="title")),
                (
                    "entries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None, verbose_name="entries"
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "volume",
                "verbose_name_plural": "volumes",
            },
        ),
        migrations.CreateModel(
            name="HistoricalVolume",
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
                ("world", models.CharField(default="real", verbose_name="world")),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("published", "Published"),
                            ("archived", "Archived"),
                        ],
                        default="draft",
                        verbose_name="state",
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1, verbose_name="revision")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                ("title", models.CharField(verbose_name="title")),
                (
                    "entries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None, verbose_name="entries"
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
                "verbose_name": "historical volume",
                "verbose_name_plural": "historical volumes",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "indexes": [
                    models.Index(fields=["history_change"], name="diary_histo_history_4426e0_idx")
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddConstraint(
            model_name="prediction",
            constraint=models.UniqueConstraint(
                fields=("hypothesis", "case_key"), name="case_is_predicted_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="prediction",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("generic_probability__range", (0, 1)), ("probability__range", (0, 1))
                ),
                name="prediction_is_a_probability",
            ),
        ),
        migrations.AddConstraint(
            model_name="volume",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["draft", "published", "archived"])),
                name="volume_state_is_known",
            ),
        ),
    ]
