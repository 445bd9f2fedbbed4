"""Sources, and the records of how far each was read, watched or erased."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories.models.base import PublicModel, revisions
from memories.models.wings import Wing
from memories.scope import REAL_WORLD


class Source(PublicModel):
    """A file, conversation or document that drawers were taken from."""

    class Kind(models.TextChoices):
        # A project's file is archived with its file. The others outlive theirs.
        FILE = "file", _("Project file")
        CONVERSATION = "conversation", _("Conversation")
        DOCUMENT = "document", _("Document")

    MEMORY = "memory"  # the format of an agent's Markdown memory file
    HISTORY = "git"  # the format of a repository's commits
    UPLOADED = "upload:"  # opens the key of a file that was sent
    IMPORTED = "import:"  # opens the key of a file whose drawers another system made
    POSTED = "api"  # the format of a conversation that a program sent

    wing = models.ForeignKey(Wing, models.PROTECT, related_name="sources", verbose_name=_("wing"))
    kind = models.CharField(_("kind"), choices=Kind)
    key = models.TextField(
        _("key"),
        db_collation="C",
        help_text=_("A conversation's id, or a file's path in the project's main checkout."),
    )
    title = models.TextField(_("title"), blank=True)
    format = models.CharField(_("format"), blank=True)
    persona = models.CharField(_("persona"), blank=True)
    world = models.CharField(_("world"), default=REAL_WORLD)

    path = models.TextField(_("last read from"), blank=True)
    mined_from = models.TextField(
        _("mined from"), blank=True, help_text=_("The file or folder that was named for mining.")
    )
    # How it was mined, so that it can be mined again in the same way.
    mode = models.CharField(_("mode"), blank=True)
    extract = models.CharField(_("extract"), blank=True)
    me = ArrayField(
        models.TextField(), verbose_name=_("the user's names"), default=list, blank=True
    )
    missing = models.BooleanField(
        _("missing"), default=False, help_text=_("Its file was not there when it was imported.")
    )
    content_hash = models.CharField(_("SHA-256"), blank=True, db_collation="C")
    original = models.FileField(
        _("original"), blank=True, db_index=True, help_text=_("A document's file, named by hash.")
    )
    recipe = models.CharField(
        blank=True, help_text=_("Changes with the rules by which the file is cut and filed.")
    )

    stamp = models.CharField(blank=True, help_text=_("The file's size and time when it was read."))

    created_at = models.DateTimeField(_("created"), default=timezone.now)
    archived_at = models.DateTimeField(_("archived"), null=True, blank=True)

    history = revisions(excluded_fields=["stamp"])

    class Meta:
        verbose_name = _("source")
        verbose_name_plural = _("sources")
        constraints = [models.UniqueConstraint(fields=["wing", "key"], name="source_is_unique")]
        indexes = [
            models.Index(fields=["content_hash"], name="source_by_content"),
            models.Index(fields=["key"], name="source_by_key"),
            models.Index(
                fields=["title"],
                condition=models.Q(key__startswith="import:", archived_at=None),
                name="source_that_was_imported",
            ),
        ]

    def __str__(self) -> str:
        return self.title or self.key

    @property
    def location(self) -> str:
        return self.path or self.own_key

    @property
    def own_key(self) -> str:
        """The key as its sender gave it, without the prefix that Palace adds to an upload's."""
        return self.key.partition("/")[2] if self.key.startswith(self.UPLOADED) else self.key

    @property
    def file_key(self) -> str:
        """A key that is the same whether a file was mined or imported from another system."""
        return self.key.removeprefix(self.IMPORTED)

    @property
    def was_mined(self) -> bool:
        """Whether its file was read. It is false for a session that only hooks have reported."""
        return bool(self.mode)

    @property
    def has_original(self) -> bool:
        return bool(self.original)


class Bookmark(models.Model):
    """How far a chat file was read. Without it the file is read again, and nothing is doubled."""

    key = models.CharField(primary_key=True, help_text="A hash of its path and the options.")
    stamp = models.CharField(help_text="The file's size and times, when it was opened.")
    finished = models.BooleanField(default=False)
    wing_ids = ArrayField(models.IntegerField(), default=list)
    conversations = models.PositiveIntegerField(default=0, help_text="Those finished.")
    line = models.PositiveBigIntegerField(default=1)
    offset = models.PositiveBigIntegerField(default=0)
    witness = models.CharField(blank=True, help_text="A hash of bytes before the offset.")

    def __str__(self) -> str:
        return self.key


class Watch(PublicModel):
    """A folder that the server keeps in sync, with the options that it is mined with."""

    path = models.TextField(_("folder"), unique=True)
    wing = models.ForeignKey(
        Wing, models.CASCADE, related_name="+", verbose_name=_("wing"), null=True, blank=True
    )
    mode = models.CharField(_("mode"))
    extract = models.CharField(_("extract"))
    extra_paths = ArrayField(models.TextField(), verbose_name=_("extra paths"), default=list)
    me = ArrayField(models.TextField(), verbose_name=_("the user's names"), default=list)
    persona = models.CharField(_("persona"), blank=True)
    world = models.CharField(_("world"), blank=True)

    due_at = models.DateTimeField(_("next sync"), default=timezone.now)
    force = models.BooleanField(default=False, help_text=_("The next sync reads every file."))
    synced_at = models.DateTimeField(_("last synced"), null=True, blank=True)
    counts = models.JSONField(_("last sync"), default=dict, blank=True)
    problems = ArrayField(models.TextField(), verbose_name=_("problems"), default=list, blank=True)

    class Meta:
        verbose_name = _("watched folder")
        verbose_name_plural = _("watched folders")

    def __str__(self) -> str:
        return self.path


class Tombstone(models.Model):
    """Keeps what was erased from being stored again. It holds only hashes."""

    pk = models.CompositePrimaryKey("mark", "source")
    mark = models.CharField(db_collation="C", help_text="Of a source, a turn or a sentence.")
    source = models.CharField(db_collation="C", help_text="Of the key of the source it was in.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["source"], name="tombstone_by_source")]

    def __str__(self) -> str:
        return self.mark
