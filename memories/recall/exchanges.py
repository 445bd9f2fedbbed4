"""Reading a turn together with its exchange: the user's message, and the assistant's last reply."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from memories.chunking.spans import size
from memories.models import Drawer, Kind, Origin, VectorSpace
from memories.providers.base import Vectors
from memories.readers.chats.tool_traces import EDIT_TOOLS
from memories.recall.loading import DRAWER_COLUMNS, DRAWER_JOINS, build_drawers, parse_vector
from memories.recall.sql import ScopeSql
from memories.scope import Scope
from memories.sentences.classifier import LIKELY

LONGEST_EXCHANGE = 400  # drawers
STOCK_REPLY = 21  # bytes; two exchanges are not alike because both end in "Understood."

_TURNS = (
    "SELECT id, position FROM memories_drawer WHERE source_id = turn.source AND status = 'active'"
)
_READ = f"""
SELECT wanted.turn, wanted.edits, wanted.has_tools, (
    SELECT halfvec_send(vector) FROM memories_embedding
    WHERE drawer_id = drawer.id AND space_id = %(space)s AND ordinal = 0
), (SELECT max(change * certainty) FROM memories_statement
    WHERE drawer_id = drawer.id AND certainty >= %(likely)s),
EXISTS (SELECT FROM memories_statement WHERE drawer_id = drawer.id AND choice = 'nowhere'),
{DRAWER_COLUMNS}
FROM (
    SELECT turn.id AS turn, work.*, unnest(ARRAY[prompt.id, reply.id]) AS drawer_id
    FROM unnest(%(ids)s::bigint[], %(sources)s::bigint[], %(positions)s::int[])
        AS turn (id, source, position)
    CROSS JOIN LATERAL (
        {_TURNS} AND origin = 'user' AND position BETWEEN turn.position - %(far)s AND turn.position
        ORDER BY position DESC LIMIT 1
    ) prompt
    CROSS JOIN LATERAL (
        SELECT coalesce(min(position), turn.position + %(far)s) AS position FROM (
            {_TURNS} AND origin = 'user' AND part = 0
            AND position BETWEEN turn.position + 1 AND turn.position + %(far)s
            ORDER BY position LIMIT 1
        ) first
    ) following
    LEFT JOIN LATERAL (
        {_TURNS} AND origin = 'assistant' AND part = 0 AND NOT locator ? 'summary'
        AND position BETWEEN prompt.position AND following.position ORDER BY position DESC LIMIT 1
    ) reply ON true
    CROSS JOIN LATERAL (
        SELECT count(*) > 0 AS has_tools, array_agg(split_part(text, E'\\n', 1))
            FILTER (WHERE speaker = ANY(%(editors)s)) AS edits
        FROM memories_drawer WHERE source_id = turn.source AND origin = 'tool'
            AND position BETWEEN prompt.position AND following.position
    ) work
) wanted {DRAWER_JOINS}
"""  # noqa: S608


@dataclass
class Exchange:
    prompt: Drawer | None = None
    reply: Drawer | None = None
    edits: set[str] = field(default_factory=set)  # the first line of each edit's trace
    has_tools: bool = False
    change: float = 0  # the chance that it changes something that was said before
    is_dropped: bool = False  # the owner dropped one of its statements
    vectors: list[Vectors] = field(default_factory=list)

    @property
    def turns(self) -> list[Drawer]:
        return [turn for turn in (self.prompt, self.reply) if turn]


def read_exchanges(
    drawers: Collection[Drawer], scope: Scope, space: VectorSpace | None
) -> dict[int, Exchange]:
    """Return each drawer's exchange by the drawer's key. What is no turn gets an empty one."""
    exchanges: dict[int, Exchange] = defaultdict(Exchange)
    turns = {
        each.pk: each
        for each in drawers
        if each.kind == Kind.TURN and each.source_id and each.wing_id in scope.wing_ids
    }.values()
    if not turns or scope.known_at:
        return exchanges
    rows = ScopeSql(replace(scope, other_wing_ids=())).rows(
        _READ,
        ids=[turn.pk for turn in turns],
        sources=[turn.source_id for turn in turns],
        positions=[turn.position for turn in turns],
        likely=LIKELY,
        far=LONGEST_EXCHANGE,
        editors=sorted(EDIT_TOOLS),
        space=space and space.pk,
    )
    for row, turn in zip(rows, build_drawers(row[6:] for row in rows), strict=True):
        pk, edits, has_tools, sent, change, is_dropped = row[:6]
        exchange = exchanges[pk]
        if turn.origin == Origin.USER:
            exchange.prompt = turn
        else:
            exchange.reply = turn
        exchange.edits = {edit.partition(" ")[2] for edit in edits or ()}
        exchange.has_tools, exchange.change = has_tools, max(exchange.change, change or 0)
        exchange.is_dropped |= is_dropped
        is_stock = turn is exchange.reply and size(turn.text) <= STOCK_REPLY
        if not is_stock and (vector := parse_vector(sent)) is not None:
            exchange.vectors.append(vector)
    return exchanges
