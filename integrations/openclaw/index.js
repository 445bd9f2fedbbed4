// Palace as OpenClaw's memory. It speaks through `palace hook` and `palace mcp`, which start the
// server, spool while it is down, and hold the credentials.

import { execFile } from "node:child_process";

import { otherAgentOf, wingOf } from "./agents.js";
import { isFromMachine, messagesOfRun, textOf, typedIn } from "./messages.js";
import { createAudience, isIncognito, isMachineRun, isPerson } from "./people.js";

const HOOK = ["hook", "--host", "openclaw", "--wait", "25"];
const HOOK_MILLISECONDS = 30000;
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

// OpenClaw may show its model `details` as well as `content`, so only the status is in both.
function result(answer) {
  return { content: [{ type: "text", text: JSON.stringify(answer) }], details: { status: answer.status ?? "ok" } };
}

function register(api) {
  const { pluginConfig = {} } = api;
  const { command = "palace", wing: defaultWing = "openclaw", flags = ["--wing", defaultWing] } = pluginConfig;
  // Approving a pairing can add an owner while the gateway runs.
  const getConfig = () => api.runtime?.config?.current?.() ?? api.config ?? {};
  const { othersCanRead } = createAudience(api, getConfig);
  const agentOf = (context) => otherAgentOf(context, pluginConfig, getConfig());
  const runs = new Map(); // what agent_end is not told: when a run started, and who started it
  const sessions = new Map(); // by key, as that is all that automatic compaction names

  function run(words, agent, input, timeout) {
    const all = [...words, ...flags, ...(agent ? ["--wing", wingOf(defaultWing, agent)] : [])];
    return new Promise((resolve, reject) => {
      const child = execFile(command, all, { timeout, maxBuffer: 2 ** 26 }, (error, output) =>
        error ? reject(error) : resolve(output),
      );
      child.stdin.on("error", () => {}).end(`${JSON.stringify(input)}\n`);
    }).then(JSON.parse);
  }

  async function hook(name, context, fields = {}, extras = {}) {
    const session = context.sessionId ?? context.sessionKey;
    if (!session) return "";
    const isGroup = othersCanRead(context);
    const agent = agentOf(context);
    // A conversation stays in its first wing, so two agents must never use the same id.
    const id = agent ? `${agent.slice(0, 28)}-${session.slice(-41)}` : session.slice(-70);
    const event = {
      hook_event_name: name,
      // A group's turns never join the owner's conversation, even where they share its session.
      session_id: `${isGroup ? "group-" : ""}${id}`,
      cwd: context.workspaceDir,
      palace: { is_group: isGroup, ...extras, ...(isIncognito(context) && { capture: false }) },
      ...fields,
    };
    try {
      const reply = await run(HOOK, agent, event, HOOK_MILLISECONDS);
      if (reply.systemMessage && name !== "SessionStart") api.logger?.warn(`palace: ${reply.systemMessage}`);
      return reply.hookSpecificOutput?.additionalContext ?? "";
    } catch (error) {
      api.logger?.warn(`palace: ${error.message}`);
      return "";
    }
  }

  async function tool(agent, name, parameters) {
    const params = { name, arguments: { ...parameters, wing: wingOf(defaultWing, agent) } };
    const reply = await run(["mcp"], agent, { jsonrpc: "2.0", id: 1, method: "tools/call", params }, TOOL_MILLISECONDS);
    const failure = reply.error ?? reply.result.structuredContent.error;
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code });
    return reply.result.structuredContent;
  }

  function sessionOf({ sessionKey, sessionId, agentId, workspaceDir }) {
    const known = sessions.get(sessionKey);
    const isSame = known && known.sessionId === sessionId && known.agentId === agentId;
    const session = isSame ? known : { sessionId, agentId, workspaceDir };
    remember(sessions, sessionKey, session);
    return session;
  }

  api.on("before_prompt_build", async (event, context) => {
    // A run may build its prompt more than once.
    const startedAt = runs.get(context.runId)?.startedAt ?? Date.now();
    remember(runs, context.runId ?? context.sessionKey, { startedAt, provenance: context.inputProvenance });
    const text = event.currentUserMessage ?? event.prompt;
    const isMachine = isMachineRun(context) || !isPerson(context.inputProvenance) || isFromMachine(text);
    if (othersCanRead(context, { isMachine })) return undefined;

    // OpenClaw keeps neither of these in its history, so the wake-up is handed over at every turn.
    const session = sessionOf(context);
    const wakeUp = () => hook("SessionStart", context, {}, { is_fleeting: true });
    session.wakeUp ||= await wakeUp();
    const prompt = typedIn(text);
    const recalled = await hook("UserPromptSubmit", context, { prompt }, { capture: false, is_fleeting: true });
    session.wakeUp ||= await wakeUp(); // the server may have been starting
    return { prependSystemContext: session.wakeUp || undefined, prependContext: recalled || undefined };
  }, { timeoutMs: 3 * HOOK_MILLISECONDS });

  api.on("agent_end", async (event, context) => {
    const key = context.runId ?? context.sessionKey;
    const { startedAt, provenance } = runs.get(key) ?? {};
    runs.delete(key);
    if (isMachineRun(context) || isIncognito(context)) return;
    let isWithPerson = isPerson(provenance);
    let hasPersonSpoken = false;

    for (const message of messagesOfRun(event.messages, startedAt)) {
      // The same in each attempt at a run, so that a retry stores nothing twice.
      const turn = { prompt_id: String(message?.timestamp ?? context.runId ?? "") };
      const text = textOf(message);
      if (message?.role === "user" && isFromMachine(text)) {
        isWithPerson = hasPersonSpoken;
      } else if (message?.role === "user" && isPerson(message.provenance ?? provenance) && typedIn(text)) {
        isWithPerson = hasPersonSpoken = true;
        // A message that was steered into the run may be somebody else's, from another channel.
        const { senderId = context.senderId, transport } = message.__openclaw ?? {};
        const from = { ...context, senderId, channel: transport?.channel ?? context.channel };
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
      agentId: context.agentId ?? session.agentId,
      workspaceDir: context.workspaceDir ?? session.workspaceDir,
    });
  });

  const createSearchTool = (agent) => ({
    name: "memory_search",
    label: "Memory Search",
    description: "Search memory files, notes and past chats. Do it before you answer about the user or past work.",
    parameters: SEARCH_PARAMETERS,
    async execute(_id, { query, maxResults = 6, minScore = 0.35, corpus }) {
      if (KINDS[corpus]?.length === 0) return result({ results: [] });
      const asked = { query, shared: true, limit: maxResults, kind: KINDS[corpus], budget: 100000 };
      const found = await tool(agent, "search", asked);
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
  });

  async function linesOf(agent, path, from, count) {
    if (!path.startsWith("palace:")) {
      const read = await tool(agent, "read_file", { path, first: from, count });
      return { text: read.text, lines: read.count, nextFrom: read.next_line };
    }
    const id = path.slice("palace:".length);
    const { results } = await tool(agent, "read", { id, budget: 100000 });
    const all = results.find((each) => each.id === id)?.text.split("\n") ?? [];
    const wanted = all.slice(from - 1, from - 1 + count);
    const nextFrom = from + wanted.length;
    return { text: wanted.join("\n"), lines: wanted.length, nextFrom: nextFrom <= all.length && nextFrom };
  }

  const createGetTool = (agent) => ({
    name: "memory_get",
    label: "Memory Get",
    description: "Read lines of a path that memory_search returned, or of MEMORY.md or a file under memory/.",
    parameters: GET_PARAMETERS,
    async execute(_id, { path, from = 1, lines = 120 }) {
      try {
        const { nextFrom, ...read } = await linesOf(agent, path, from, lines);
        return result({ status: "ok", path, from, ...read, ...(nextFrom ? { truncated: true, nextFrom } : {}) });
      } catch (error) {
        return result({ status: error.code === "not_found" ? "not_found" : "error", path, text: "", error: error.message });
      }
    },
  });

  api.registerTool(
    (context) => (othersCanRead(context) ? null : [createSearchTool(agentOf(context)), createGetTool(agentOf(context))]),
    { names: ["memory_search", "memory_get"] },
  );
}

export default { id: "palace", name: "Palace", kind: "memory", register };
