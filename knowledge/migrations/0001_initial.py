import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.text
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
            name="Predicate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(unique=True, verbose_name="predicate")),
                (
                    "single_valued",
                    models.BooleanField(
                        default=True,
                        help_text="A subject has one value at a time.",
                        verbose_name="single-valued",
                    ),
                ),
            ],
            options={
                "verbose_name": "predicate",
                "verbose_name_plural": "predicates",
            },
        ),
        migrations.CreateModel(
            name="Entity",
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
                ("name", models.CharField(verbose_name="name")),
                ("type", models.CharField(blank=True, verbose_name="type")),
                (
                    "aliases",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        blank=True,
                        default=list,
                        size=None,
                        verbose_name="aliases",
                    ),
                ),
                ("key", models.TextField(help_text="The name, as it is compared.")),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        help_text="The name and the aliases, likewise.",
                        size=None,
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entities",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "entity",
                "verbose_name_plural": "entities",
            },
        ),
        migrations.CreateModel(
            name="Fact",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="fact",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                ("predicate", models.CharField(verbose_name="predicate")),
                ("predicate_key", models.CharField(db_index=True)),
                ("confidence", models.FloatField(default=1, verbose_name="confidence")),
                (
                    "object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="facts_naming",
                        to="knowledge.entity",
                        verbose_name="object",
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="facts_about",
                        to="knowledge.entity",
                        verbose_name="subject",
                    ),
                ),
            ],
            options={
                "verbose_name": "fact",
                "verbose_name_plural": "facts",
            },
        ),
        migrations.CreateModel(
            name="Family",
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
                (
                    "name",
                    models.CharField(
                        blank=True,
                        help_text="The title that the owner gave it.",
                        verbose_name="name",
                    ),
                ),
                (
                    "is_curated",
                    models.BooleanField(
                        default=False,
                        help_text="The owner has changed it, so grouping joins it to no other.",
                    ),
                ),
                (
                    "words",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "titled_size",
                    models.PositiveIntegerField(default=0, help_text="When `words` were chosen."),
                ),
                (
                    "centre",
                    models.BinaryField(help_text="The mean of its members' vectors.", null=True),
                ),
                (
                    "weight",
                    models.PositiveIntegerField(default=0, help_text="How many are in that mean."),
                ),
                (
                    "space",
                    models.CharField(
                        blank=True, help_text="The fingerprint of their embedding model."
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="absorbed",
                        to="knowledge.family",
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
                "verbose_name": "topic family",
                "verbose_name_plural": "topic families",
            },
        ),
        migrations.CreateModel(
            name="HistoricalFamily",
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
                (
                    "name",
                    models.CharField(
                        blank=True,
                        help_text="The title that the owner gave it.",
                        verbose_name="name",
                    ),
                ),
                (
                    "is_curated",
                    models.BooleanField(
                        default=False,
                        help_text="The owner has changed it, so grouping joins it to no other.",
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
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="knowledge.family",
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
                "verbose_name": "historical topic family",
                "verbose_name_plural": "historical topic families",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "drawer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="membership",
                        serialize=False,
                        to="memories.drawer",
                    ),
                ),
                (
                    "by_owner",
                    models.BooleanField(
                        default=False, help_text="So it stays if its words change."
                    ),
                ),
                (
                    "family",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="knowledge.family",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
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
                ("first_hash", models.CharField(db_index=True)),
                ("second_hash", models.CharField()),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("duplicate", "They say the same"),
                            ("coexist", "Both hold"),
                            ("supersede", "The second took the first's place"),
                            ("refute", "The first is wrong"),
                        ],
                        verbose_name="proposed",
                    ),
                ),
                ("reason", models.TextField(verbose_name="reason")),
                (
                    "judged_by",
                    models.TextField(
                        blank=True, help_text="A model, or else a rule.", verbose_name="judged by"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("accepted", "Accepted"),
                            ("rejected", "Rejected"),
                        ],
                        default="open",
                        verbose_name="state",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="raised"),
                ),
                (
                    "first",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.drawer",
                        verbose_name="first",
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.drawer",
                        verbose_name="second",
                    ),
                ),
            ],
            options={
                "verbose_name": "proposal",
                "verbose_name_plural": "proposals",
            },
        ),
        migrations.CreateModel(
            name="Tunnel",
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
                ("label", models.TextField(blank=True, verbose_name="label")),
                ("world", models.CharField(default="real", verbose_name="world")),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("by_owner", models.BooleanField(default=False, verbose_name="made by the owner")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "from_drawer",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.drawer",
                    ),
                ),
                (
                    "from_room",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.room",
                        verbose_name="from",
                    ),
                ),
                (
                    "to_drawer",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.drawer",
                    ),
                ),
                (
                    "to_room",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.room",
                        verbose_name="to",
                    ),
                ),
            ],
            options={
                "verbose_name": "tunnel",
                "verbose_name_plural": "tunnels",
            },
        ),
        migrations.CreateModel(
            name="Visit",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "drawer",
                        "step",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("group", "Group"),
                            ("compare", "Compare"),
                            ("extract", "Extract"),
                            ("judge", "Judge"),
                        ]
                    ),
                ),
                ("revision", models.PositiveIntegerField()),
                ("substance", models.CharField(help_text="A hash of its words and scope then.")),
                (
                    "has_failed",
                    models.BooleanField(default=False, help_text="So a retry visits it again."),
                ),
                (
                    "opening",
                    models.CharField(blank=True, help_text="A hash of a statement's first words."),
                ),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), default=list, size=None
                    ),
                ),
                (
                    "drawer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="visits",
                        to="memories.drawer",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Conflict",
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
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("coexist", "Both hold")],
                        default="open",
                        verbose_name="state",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="raised"),
                ),
                (
                    "challenger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conflicts",
                        to="memories.drawer",
                        verbose_name="challenger",
                    ),
                ),
                (
                    "standing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="challenges",
                        to="memories.drawer",
                        verbose_name="standing",
                    ),
                ),
            ],
            options={
                "verbose_name": "conflict",
                "verbose_name_plural": "conflicts",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("standing", "challenger"), name="conflict_is_unique"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="entity",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["keys"], name="entity_by_any_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="entity",
            constraint=models.UniqueConstraint(
                models.F("wing"),
                models.F("world"),
                models.F("persona"),
                django.db.models.functions.text.MD5("key"),
                name="entity_is_unique",
            ),
        ),
        migrations.AddConstraint(
            model_name="fact",
            constraint=models.CheckConstraint(
                condition=models.Q(("confidence__range", (0, 1))), name="fact_confidence_is_a_share"
            ),
        ),
        migrations.AddConstraint(
            model_name="family",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["draft", "published", "archived"])),
                name="family_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="family",
            constraint=models.CheckConstraint(
                condition=models.Q(("merged_into", models.F("id")), _negated=True),
                name="family_is_merged_into_another",
            ),
        ),
        migrations.AddIndex(
            model_name="historicalfamily",
            index=models.Index(fields=["history_change"], name="knowledge_h_history_2292d4_idx"),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("verdict__in", ["duplicate", "coexist", "supersede", "refute"])
                ),
                name="proposal_verdict_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.CheckConstraint(
                condition=models.Q(("first", models.F("second")), _negated=True),
                name="proposal_is_of_two",
            ),
        ),
        migrations.AddConstraint(
            model_name="tunnel",
            constraint=models.CheckConstraint(
                condition=models.Q(("from_room", models.F("to_room")), _negated=True),
                name="tunnel_leads_away",
            ),
        ),
        migrations.AddConstraint(
            model_name="tunnel",
            constraint=models.UniqueConstraint(
                django.db.models.functions.comparison.Least("from_room", "to_room"),
                django.db.models.functions.comparison.Greatest("from_room", "to_room"),
                models.F("world"),
                models.F("persona"),
                name="tunnel_is_unique",
            ),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(
                condition=models.Q(("opening", ""), _negated=True),
                fields=["opening", "drawer"],
                name="visit_by_opening",
            ),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(
                condition=models.Q(("tags", []), _negated=True),
                fields=["drawer"],
                name="visit_with_tags",
            ),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(
                condition=models.Q(("has_failed", True)),
                fields=["drawer"],
                name="visit_that_failed",
            ),
        ),
    ]
