"""`palace import mempalace`: the order in which a home's parts are imported."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath

from diary.models import Entry
from memories.callers import COMMAND_LINE
from memories.db import tombstones
from memories.errors import Unreadable
from memories.mining import replace_imported
from memories.models import Drawer, Kind, Source
from memories.readers.decoding import decode
from memories.text.storable import checked_name, digest
from palace.context.identity import identity_file, identity_text, set_identity
from palace.imports.importer import Importer, compare_text
from palace.imports.items import Item, ItemStore, clean_text
from palace.imports.mempalace import drawers, graph, home
from palace.imports.report import Category, Report

DERIVED = "derived from the drawers"
UNSUPPORTED = "files that Palace has no place for"
OTHER_FILES = {
    "hallways.json": DERIVED,
    "entity_registry.json": UNSUPPORTED,
    "known_entities.json": UNSUPPORTED,
    "people_map.json": UNSUPPORTED,
    "logstream.sqlite3": UNSUPPORTED,
}


class MemPalaceImporter(Importer):
    def __init__(
        self,
        folder: Path,
        *,
        other_half: Path | None = None,
        facts_wing: str = drawers.FORMAT,
        dry_run: bool = False,
        even_erased: bool = False,
    ) -> None:
        super().__init__(dry_run=dry_run, even_erased=even_erased)
        self.layout = home.find_layout(folder, other_half)
        self.facts_wing = checked_name(facts_wing)

    def work(self) -> Iterator[int]:
        home.remove_leftover_copies()
        with ExitStack() as stack:
            # Open everything first, so that a damaged file stops the import before any write.
            store = self._open_store(stack)
            knowledge = graph.read_graph(self.layout.find_files(home.GRAPH), self.report)
            triples = list(graph.build_triples(knowledge, self.facts_wing, self.report))
            tunnel_files = self.layout.find_files(home.TUNNELS)
            links = [record for path in tunnel_files for record in graph.read_tunnels(path)]
            self.report.read += map(str, tunnel_files)
            self._report_other_parts(store)
            self.total = len(triples) + (store.counts.get(store.collection, 0) if store else 0)
            yield 0

            yield from self.store(_read_items(store, self.report), _create_diary_entries)
            by_id = {triple.uid: triple for triple in triples}
            yield from self.store(
                triples, partial(graph.create_facts, triples=by_id, report=self.report)
            )
            with self.writing():
                graph.create_entities(
                    knowledge.entities_without_facts(), self.facts_wing, self.item_store
                )
                for record in links:
                    graph.import_tunnel(record, self.item_store)
            for path in self.layout.find_files(home.IDENTITY):
                _import_identity(path, self.item_store, dry_run=self.dry_run)
            self._supersede_by_mined_files()

            yield from self.compare(_read_items(store, Report()))
            yield from self.compare(triples)

    def _open_store(self, stack: ExitStack) -> home.DrawerStore | None:
        if not (path := self.layout.store):
            return None
        self.report.read.append(str(path))
        database = stack.enter_context(home.open_copy(path, home.STORE_TABLES))
        return home.DrawerStore(path, database, self.layout.collection)

    def _report_other_parts(self, store: home.DrawerStore | None) -> None:
        for name, count in store.counts.items() if store else ():
            if name != self.layout.collection:
                cause = DERIVED if name == "mempalace_closets" else "other collections"
                self.report.leave_out(f"{name} ({count:,} rows)", cause)
        for name, cause in OTHER_FILES.items():
            for path in self.layout.find_files(name):
                self.report.leave_out(str(path), cause)
        parts = {
            "drawers": store,
            "knowledge graph": self.layout.find_files(home.GRAPH),
            "identity": self.layout.find_files(home.IDENTITY),
        }
        for part in (name for name, found in parts.items() if not found):
            heading = "Not found. If the home is split in two, name the other with --other-half"
            self.report.notes[heading].append(part)

    def _supersede_by_mined_files(self) -> None:
        """Supersede the imported chunks of files that Palace has already mined itself."""
        sources = Source.objects.filter(archived_at=None)
        names = set(sources.filter(key__startswith=Source.IMPORTED).values_list("title", flat=True))
        by_path = defaultdict(list)
        for source in sources.exclude(mode="").iterator():
            if PurePath(source.path).name in names:
                by_path[source.path].append(source)
        for path, mined in by_path.items():
            with self.writing():
                replace_imported.supersede(path, mined)


def _import_identity(path: Path, item_store: ItemStore, *, dry_run: bool) -> None:
    """Take MemPalace's identity, unless Palace has its own or the owner has removed this one."""
    report = item_store.report
    try:
        original = decode(path.read_bytes()).text.strip()
    except (OSError, Unreadable) as error:
        report.leave_out(f"{path}: {error}", "unreadable", Category.IDENTITY)
        return
    if not original:
        return
    report.read.append(str(path))
    text, current, id = clean_text(original), identity_text(), f"identity {digest(original)}"
    if current not in ("", text):
        cause = f"as Palace has an identity already; add what you want of it to {identity_file()}"
        report.leave_out(str(path), cause, Category.IDENTITY)
    elif not current and item_store.erased_among([id]):
        report.leave_out(str(path), "imported before, and removed since", Category.IDENTITY)
    else:
        if not (current or dry_run):
            set_identity(caller=COMMAND_LINE, text=text)
            tombstones.mark_erased_ids([id])  # so that deleting the file later is not undone
        report.added[Category.IDENTITY] += not current
        report.record_verdict(Category.IDENTITY, id, compare_text(original, text))


def _read_items(store: home.DrawerStore | None, report: Report) -> Iterator[Item]:
    return drawers.rows_to_items(store.rows() if store else (), report)


def _create_diary_entries(new: Sequence[Drawer]) -> None:
    Entry.objects.bulk_create(
        Entry(drawer=drawer, agent=drawer.speaker) for drawer in new if drawer.kind == Kind.DIARY
    )
