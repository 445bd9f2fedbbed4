// Palace as OpenClaw's memory. It speaks through `palace hook` and `palace mcp`, which start the
// server, spool while it is down, and hold the credentials.

import { execFile } from "node:child_process";

import { messagesOfRun, textOf, typedIn } from "./messages.js";

const HOOK_MILLISECONDS = 8000;
const TOOL_MILLISECONDS = 90000;
const SNIPPET_CHARACTERS = 700;
const MOST_REMEMBERED = 200;
const KINDS = { memory: ["passage", "note", "fact"], sessions: ["turn"], wiki: [] };

const SEARCH_PARAMETERS = {
  type: "object",
  properties: {
    query: { type: "string" },
    maxResults: { type: "integer", minimum: 1 },
    minScore: { type: "number" },
    corpus: { type: "string", enum: ["memory", "wiki", "all", "sessions"] },
  },
  required: ["query"],
  additionalProperties: false,
};
const GET_PARAMETERS = {
  type: "object",
  properties: {
    path: { type: "string" },
    from: { type: "integer", minimum: 1 },
    lines: { type: "integer", minimum: 1 },
    corpus: { type: "string", enum: ["memory", "wiki", "all"] },
  },
  required: ["path"],
  additionalProperties: false,
};

function remember(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > MOST_REMEMBERED) map.delete(map.keys().next().value);
}

function isPerson(provenance) {
  return (provenance?.kind ?? "external_user") === "external_user";
}

function result(details) {
  return { content: [{ type: "text", text: JSON.stringify(details) }], details };
}

function register(api) {
  const { command = "palace", wing = "openclaw", flags = ["--wing", wing] } = api.pluginConfig ?? {};
  const ownOwners = api.pluginConfig?.owners ?? [];
  const owners = (ownOwners.length ? ownOwners : (api.config?.commands?.ownerAllowFrom ?? []))
    .map((entry) => String(entry).trim().toLowerCase())
    .filter((entry) => entry && !entry.endsWith("*"));
  // With this scope a group uses the owner's own session, whose key does not give it away.
  const groupsShareMain = [api.config, ...(api.config?.bindings ?? [])].some(
    (settings) => settings?.session?.groupScope === "main",
  );
  const runs = new Map(); // what agent_end is not told: when a run started, and who started it
  const sessions = new Map(); // by key, as that is all that automatic compaction names

  function isStranger(sender, context) {
    const channel = context.channel ?? context.messageChannel ?? context.messageProvider;
    // The gateway's own chat has no sender to list: whoever uses it has the gateway's credentials.
    if (!owners.length || (channel === "webchat" && !ownOwners.length)) return false;
    return ![sender, `${channel}:${sender}`].some((name) => owners.includes(name.toLowerCase()));
  }

  function othersCanRead(context) {
    const sender = context.senderId ?? context.requesterSenderId;
    const chat = String(context.chatId ?? context.nativeChannelId ?? "").split(":").pop();
    return Boolean(
      /:(group|channel):/.test(context.sessionKey ?? "") ||
        context.senderIsOwner === false ||
        (sender && isStranger(String(sender), context)) ||
        (sender && groupsShareMain && chat !== sender),
    );
  }

  function run(words, input, timeout) {
    return new Promise((resolve, reject) => {
      const child = execFile(command, [...words, ...flags], { timeout, maxBuffer: 2 ** 26 }, (error, output) =>
        error ? reject(error) : resolve(output),
      );
      child.stdin.on("error", () => {}).end(`${JSON.stringify(input)}\n`);
    }).then(JSON.parse);
  }

  async function hook(name, context, fields = {}, extras = {}) {
    const session = context.sessionId ?? context.sessionKey;
    if (!session) return "";
    const isGroup = othersCanRead(context);
    const event = {
      hook_event_name: name,
      // A group's turns never join the owner's conversation, even where they share its session.
      session_id: `${isGroup ? "group-" : ""}${session.slice(-70)}`,
      cwd: context.workspaceDir,
      palace: { is_group: isGroup, ...extras },
      ...fields,
    };
    try {
      const reply = await run(["hook", "--host", "openclaw"], event, HOOK_MILLISECONDS);
      return reply.hookSpecificOutput?.additionalContext ?? "";
    } catch (error) {
      api.logger?.warn(`palace: ${error.message}`);
      return "";
    }
  }

  async function tool(name, parameters) {
    const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: parameters } };
    const reply = await run(["mcp"], call, TOOL_MILLISECONDS);
    const failure = reply.error ?? reply.result.structuredContent.error;
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code });
    return reply.result.structuredContent;
  }

  function sessionOf({ sessionKey, sessionId, workspaceDir }) {
    const known = sessions.get(sessionKey);
    const session = known && known.sessionId === sessionId ? known : { sessionId, workspaceDir };
    remember(sessions, sessionKey, session);
    return session;
  }

  api.on("before_prompt_build", async (event, context) => {
    // A run may build its prompt more than once.
    const startedAt = runs.get(context.runId)?.startedAt ?? Date.now();
    remember(runs, context.runId ?? context.sessionKey, { startedAt, provenance: context.inputProvenance });
    if (othersCanRead(context)) return undefined;

    // OpenClaw keeps neither of these in its history, so the wake-up is handed over at every turn.
    const session = sessionOf(context);
    session.wakeUp ||= await hook("SessionStart", context, {}, { is_fleeting: true });
    const prompt = typedIn(event.currentUserMessage ?? event.prompt);
    const recalled = await hook("UserPromptSubmit", context, { prompt }, { capture: false, is_fleeting: true });
    return { prependSystemContext: session.wakeUp || undefined, prependContext: recalled || undefined };
  });

  api.on("agent_end", async (event, context) => {
    const key = context.runId ?? context.sessionKey;
    const { startedAt, provenance } = runs.get(key) ?? {};
    runs.delete(key);
    // A heartbeat, a schedule or another session is not a person speaking.
    if ((context.trigger ?? "user") !== "user") return;
    let isWithPerson = isPerson(provenance);

    for (const message of messagesOfRun(event.messages, startedAt)) {
      // The same in each attempt at a run, so that a retry stores nothing twice.
      const turn = { prompt_id: String(message?.timestamp ?? context.runId ?? "") };
      const text = textOf(message);
      if (message?.role === "user" && isPerson(message.provenance ?? provenance) && typedIn(text)) {
        isWithPerson = true;
        // A message that was steered into the run may be somebody else's.
        const from = { ...context, senderId: message.__openclaw?.senderId ?? context.senderId };
        const speaker = othersCanRead(from) ? from.senderId : undefined;
        await hook("UserPromptSubmit", from, { ...turn, prompt: typedIn(text) }, { recall: false, speaker });
      } else if (message?.role === "assistant" && isWithPerson && text && text !== "NO_REPLY") {
        await hook("Stop", context, { ...turn, last_assistant_message: text });
      }
    }
  });

  api.on("after_compaction", async (_event, context) => {
    const session = sessions.get(context.sessionKey) ?? {};
    session.wakeUp = "";
    await hook("PostCompact", {
      ...context,
      sessionId: context.sessionId ?? session.sessionId,
      workspaceDir: context.workspaceDir ?? session.workspaceDir,
    });
  });

  const search = {
    name: "memory_search",
    label: "Memory Search",
    description: "Search memory files, notes and past chats. Do it before you answer about the user or past work.",
    parameters: SEARCH_PARAMETERS,
    async execute(_id, { query, maxResults = 6, minScore = 0.35, corpus }) {
      if (KINDS[corpus]?.length === 0) return result({ results: [] });
      const asked = { query, wing, shared: true, limit: maxResults, kind: KINDS[corpus], budget: 100000 };
      const found = await tool("search", asked);
      const results = found.results
        .filter((hit) => (hit.score ?? 0) >= minScore)
        .map((hit) => ({
          path: hit.kind === "passage" ? hit.source : `palace:${hit.id}`,
          startLine: hit.kind === "passage" ? hit.lines?.[0] : 1,
          endLine: hit.kind === "passage" ? hit.lines?.[1] : hit.text.split("\n").length,
          score: hit.score,
          snippet: [...hit.text].slice(0, SNIPPET_CHARACTERS).join(""),
          source: hit.kind === "turn" ? "sessions" : "memory",
          origin: hit.origin,
          date: hit.date,
        }));
      return result({ notice: found.notice, results });
    },
  };

  async function linesOf(path, from, count) {
    if (!path.startsWith("palace:")) {
      const read = await tool("read_file", { path, first: from, count, wing });
      return { text: read.text, lines: read.count, nextFrom: read.next_line };
    }
    const id = path.slice("palace:".length);
    const { results } = await tool("read", { id, budget: 100000 });
    const all = results.find((each) => each.id === id)?.text.split("\n") ?? [];
    const wanted = all.slice(from - 1, from - 1 + count);
    const nextFrom = from + wanted.length;
    return { text: wanted.join("\n"), lines: wanted.length, nextFrom: nextFrom <= all.length && nextFrom };
  }

  const get = {
    name: "memory_get",
    label: "Memory Get",
    description: "Read lines of a path that memory_search returned, or of MEMORY.md or a file under memory/.",
    parameters: GET_PARAMETERS,
    async execute(_id, { path, from = 1, lines = 120 }) {
      try {
        const { nextFrom, ...read } = await linesOf(path, from, lines);
        return result({ status: "ok", path, from, ...read, ...(nextFrom ? { truncated: true, nextFrom } : {}) });
      } catch (error) {
        return result({ status: error.code === "not_found" ? "not_found" : "error", path, text: "", error: error.message });
      }
    },
  };

  api.registerTool((context) => (othersCanRead(context) ? null : [search, get]), {
    names: [search.name, get.name],
  });
}

export default { id: "palace", name: "Palace", kind: "memory", register };
