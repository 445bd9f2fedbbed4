import datetime

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import contacts.models.policies
import memories.changes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("memories", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Delivery",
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
                            ("reminder", "Reminder"),
                            ("commitment", "Promise to follow up"),
                            ("anniversary", "Anniversary"),
                            ("check_in", "Check-in"),
                            ("greeting", "Greeting"),
                        ],
                        verbose_name="kind",
                    ),
                ),
                ("due_at", models.DateTimeField(verbose_name="due")),
                ("body", models.TextField(verbose_name="body")),
                (
                    "channel",
                    models.TextField(blank=True, help_text="The URL; empty if a host claimed it."),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("sending", "Being sent"),
                            ("retrying", "To be tried again"),
                            ("sent", "Sent"),
                            ("uncertain", "Uncertain"),
                            ("failed", "Failed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        verbose_name="state",
                    ),
                ),
                (
                    "wait_until",
                    models.DateTimeField(
                        blank=True,
                        help_text="The next attempt, or the end of a host's claim.",
                        null=True,
                    ),
                ),
                (
                    "reached_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="When it reached the user, or may have.",
                        null=True,
                        verbose_name="left",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "drawer",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.drawer",
                        verbose_name="remembered as",
                    ),
                ),
            ],
            options={
                "verbose_name": "delivery",
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Uncertain",
            fields=[],
            options={
                "verbose_name": "uncertain delivery",
                "verbose_name_plural": "uncertain deliveries",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("contacts.delivery",),
        ),
        migrations.CreateModel(
            name="Policy",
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
                ("name", models.CharField(max_length=128, verbose_name="name")),
                ("enabled", models.BooleanField(default=False, verbose_name="enabled")),
                (
                    "paused",
                    models.BooleanField(
                        default=False,
                        help_text="By a restore or an import, until you resume it.",
                        verbose_name="paused",
                    ),
                ),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("all_wings", models.BooleanField(default=True, verbose_name="all wings")),
                (
                    "allowed_kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("reminder", "Reminder"),
                                ("commitment", "Promise to follow up"),
                                ("anniversary", "Anniversary"),
                                ("check_in", "Check-in"),
                                ("greeting", "Greeting"),
                            ]
                        ),
                        default=contacts.models.policies.all_kinds,
                        size=None,
                        verbose_name="allowed kinds",
                    ),
                ),
                (
                    "require_confirmation",
                    models.BooleanField(default=True, verbose_name="needs confirmation"),
                ),
                (
                    "timezone",
                    models.CharField(
                        default=contacts.models.policies.owners_zone, verbose_name="time zone"
                    ),
                ),
                (
                    "quiet_start",
                    models.TimeField(default=datetime.time(22, 0), verbose_name="quiet from"),
                ),
                (
                    "quiet_end",
                    models.TimeField(default=datetime.time(8, 0), verbose_name="quiet until"),
                ),
                (
                    "max_per_day",
                    models.PositiveIntegerField(default=3, verbose_name="messages a day"),
                ),
                (
                    "min_interval_minutes",
                    models.PositiveIntegerField(
                        default=60, verbose_name="minutes between messages"
                    ),
                ),
                ("callback_url", models.TextField(blank=True, verbose_name="callback URL")),
                (
                    "idempotent_channel",
                    models.BooleanField(default=False, verbose_name="the channel deduplicates"),
                ),
                (
                    "secret",
                    models.CharField(
                        default=contacts.models.policies.new_secret, verbose_name="signing secret"
                    ),
                ),
                ("greeting_text", models.TextField(blank=True, verbose_name="daily greeting")),
                (
                    "greeting_time",
                    models.TimeField(blank=True, null=True, verbose_name="greeting time"),
                ),
                ("greeted_on", models.DateField(blank=True, null=True)),
                ("next_greeting_at", models.DateTimeField(blank=True, null=True)),
                (
                    "greeting_wing",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing of the greeting",
                    ),
                ),
                (
                    "wings",
                    models.ManyToManyField(
                        blank=True, related_name="+", to="memories.wing", verbose_name="wings"
                    ),
                ),
            ],
            options={
                "verbose_name": "contact policy",
                "verbose_name_plural": "contact policies",
            },
        ),
        migrations.CreateModel(
            name="HistoricalTask",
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
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("world", models.CharField(default="real", verbose_name="world")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("reminder", "Reminder"),
                            ("commitment", "Promise to follow up"),
                            ("anniversary", "Anniversary"),
                            ("check_in", "Check-in"),
                            ("greeting", "Greeting"),
                        ],
                        default="reminder",
                        verbose_name="kind",
                    ),
                ),
                ("text", models.TextField(verbose_name="message")),
                ("reason", models.TextField(verbose_name="reason")),
                ("drawer_revision", models.PositiveIntegerField(default=0)),
                ("drawer_gist", models.CharField(blank=True)),
                ("due_at", models.DateTimeField(verbose_name="due")),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                (
                    "recurrence",
                    models.CharField(
                        choices=[
                            ("none", "Once"),
                            ("daily", "Daily"),
                            ("weekly", "Weekly"),
                            ("monthly", "Monthly"),
                            ("yearly", "Yearly"),
                            ("lunar", "Yearly, by the Chinese lunar calendar"),
                        ],
                        default="none",
                        verbose_name="repeats",
                    ),
                ),
                ("first_day", models.DateField(verbose_name="first day")),
                ("time_of_day", models.TimeField(verbose_name="time of day")),
                ("lunar_date", models.CharField(blank=True, verbose_name="lunar month and day")),
                (
                    "from_policy",
                    models.BooleanField(
                        default=False, help_text="It is the policy's daily greeting."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("scheduled", "Scheduled"),
                            ("paused", "Paused"),
                            ("sent", "Sent"),
                            ("uncertain", "Uncertain"),
                            ("failed", "Failed"),
                            ("expired", "Expired"),
                            ("completed", "Completed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="scheduled",
                        verbose_name="state",
                    ),
                ),
                ("confirmed", models.BooleanField(default=False, verbose_name="confirmed")),
                ("revision", models.PositiveIntegerField(default=0, verbose_name="revision")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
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
                    "drawer",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.drawer",
                        verbose_name="stems from",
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
                (
                    "policy",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="contacts.policy",
                        verbose_name="policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical contact task",
                "verbose_name_plural": "historical contact tasks",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="delivery",
            name="policy",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="deliveries",
                to="contacts.policy",
                verbose_name="policy",
            ),
        ),
        migrations.CreateModel(
            name="Task",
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
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("world", models.CharField(default="real", verbose_name="world")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("reminder", "Reminder"),
                            ("commitment", "Promise to follow up"),
                            ("anniversary", "Anniversary"),
                            ("check_in", "Check-in"),
                            ("greeting", "Greeting"),
                        ],
                        default="reminder",
                        verbose_name="kind",
                    ),
                ),
                ("text", models.TextField(verbose_name="message")),
                ("reason", models.TextField(verbose_name="reason")),
                ("drawer_revision", models.PositiveIntegerField(default=0)),
                ("drawer_gist", models.CharField(blank=True)),
                ("due_at", models.DateTimeField(verbose_name="due")),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                (
                    "recurrence",
                    models.CharField(
                        choices=[
                            ("none", "Once"),
                            ("daily", "Daily"),
                            ("weekly", "Weekly"),
                            ("monthly", "Monthly"),
                            ("yearly", "Yearly"),
                            ("lunar", "Yearly, by the Chinese lunar calendar"),
                        ],
                        default="none",
                        verbose_name="repeats",
                    ),
                ),
                ("first_day", models.DateField(verbose_name="first day")),
                ("time_of_day", models.TimeField(verbose_name="time of day")),
                ("lunar_date", models.CharField(blank=True, verbose_name="lunar month and day")),
                (
                    "from_policy",
                    models.BooleanField(
                        default=False, help_text="It is the policy's daily greeting."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("scheduled", "Scheduled"),
                            ("paused", "Paused"),
                            ("sent", "Sent"),
                            ("uncertain", "Uncertain"),
                            ("failed", "Failed"),
                            ("expired", "Expired"),
                            ("completed", "Completed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="scheduled",
                        verbose_name="state",
                    ),
                ),
                ("confirmed", models.BooleanField(default=False, verbose_name="confirmed")),
                ("revision", models.PositiveIntegerField(default=0, verbose_name="revision")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "check_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="When a worker next looks at it, if one has to.",
                        null=True,
                    ),
                ),
                (
                    "drawer",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.drawer",
                        verbose_name="stems from",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="contacts.policy",
                        verbose_name="policy",
                    ),
                ),
                (
                    "wing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing",
                    ),
                ),
            ],
            options={
                "verbose_name": "contact task",
                "verbose_name_plural": "contact tasks",
            },
        ),
        migrations.AddField(
            model_name="delivery",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="deliveries",
                to="contacts.task",
                verbose_name="task",
            ),
        ),
        migrations.CreateModel(
            name="Suggestion",
            fields=[],
            options={
                "verbose_name": "suggested contact",
                "verbose_name_plural": "suggested contacts",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("contacts.task",),
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("sent", "Sent"),
                            ("unreachable", "Not sent: no connection"),
                            ("deferred", "Not sent: to be tried later"),
                            ("rejected", "Not sent: refused or dropped"),
                            ("ambiguous", "It may have arrived"),
                        ],
                        null=True,
                        verbose_name="outcome",
                    ),
                ),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="contacts.delivery",
                    ),
                ),
            ],
            options={
                "verbose_name": "attempt",
                "verbose_name_plural": "attempts",
                "ordering": ["pk"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "outcome__in",
                                ["sent", "unreachable", "deferred", "rejected", "ambiguous"],
                            )
                        ),
                        name="attempt_outcome_is_known",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalPolicy",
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
                ("name", models.CharField(max_length=128, verbose_name="name")),
                ("enabled", models.BooleanField(default=False, verbose_name="enabled")),
                ("persona", models.CharField(blank=True, verbose_name="persona")),
                ("all_wings", models.BooleanField(default=True, verbose_name="all wings")),
                (
                    "allowed_kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("reminder", "Reminder"),
                                ("commitment", "Promise to follow up"),
                                ("anniversary", "Anniversary"),
                                ("check_in", "Check-in"),
                                ("greeting", "Greeting"),
                            ]
                        ),
                        default=contacts.models.policies.all_kinds,
                        size=None,
                        verbose_name="allowed kinds",
                    ),
                ),
                (
                    "require_confirmation",
                    models.BooleanField(default=True, verbose_name="needs confirmation"),
                ),
                (
                    "timezone",
                    models.CharField(
                        default=contacts.models.policies.owners_zone, verbose_name="time zone"
                    ),
                ),
                (
                    "quiet_start",
                    models.TimeField(default=datetime.time(22, 0), verbose_name="quiet from"),
                ),
                (
                    "quiet_end",
                    models.TimeField(default=datetime.time(8, 0), verbose_name="quiet until"),
                ),
                (
                    "max_per_day",
                    models.PositiveIntegerField(default=3, verbose_name="messages a day"),
                ),
                (
                    "min_interval_minutes",
                    models.PositiveIntegerField(
                        default=60, verbose_name="minutes between messages"
                    ),
                ),
                ("callback_url", models.TextField(blank=True, verbose_name="callback URL")),
                (
                    "idempotent_channel",
                    models.BooleanField(default=False, verbose_name="the channel deduplicates"),
                ),
                ("greeting_text", models.TextField(blank=True, verbose_name="daily greeting")),
                (
                    "greeting_time",
                    models.TimeField(blank=True, null=True, verbose_name="greeting time"),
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
                    "greeting_wing",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.wing",
                        verbose_name="wing of the greeting",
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
                "verbose_name": "historical contact policy",
                "verbose_name_plural": "historical contact policies",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "indexes": [
                    models.Index(fields=["history_change"], name="contacts_hi_history_d050fb_idx")
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddConstraint(
            model_name="policy",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Upper("name"), name="policy_name_is_unique"
            ),
        ),
        migrations.AddIndex(
            model_name="historicaltask",
            index=models.Index(fields=["history_change"], name="contacts_hi_history_b9b360_idx"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("check_at", None), _negated=True),
                fields=["check_at"],
                name="task_to_check",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("state", "scheduled")),
                fields=["policy", "due_at"],
                name="task_by_due_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("recurrence__in", ["none", "daily", "weekly", "monthly", "yearly", "lunar"])
                ),
                name="task_recurrence_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("state", "scheduled"), ("check_at", None), _connector="OR"),
                name="task_is_checked_while_scheduled",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["policy", "reached_at"], name="delivery_by_time"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "sent"), _negated=True),
                fields=["state"],
                name="delivery_not_sent",
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["sending", "retrying"])),
                fields=("task",),
                name="task_has_one_open_delivery",
            ),
        ),
    ]
