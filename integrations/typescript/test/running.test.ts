// Run by tests/palace/test_integrations.py, which starts a server and names it in the environment.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { ApiError, connect, every, Memory } from "../src/index.js";

const { PALACE_URL: url, PALACE_OWNER: token, PALACE_COMMAND: command, PALACE_HOME: home, PALACE_PLUGIN: plugin } =
  process.env as Record<string, string>;
const palace = connect(url, token);

async function texts(wing: string): Promise<string[]> {
  const all = every((cursor) => palace.GET("/api/v1/drawers", { params: { query: { wing, cursor, limit: 1 } } }));
  const found = [];
  for await (const drawer of all) found.unshift(`${drawer.origin}: ${drawer.text}`);
  return found;
}

test("the client stores, searches, corrects, pages and throws", async () => {
  const header = { "Idempotency-Key": "ts" };
  const add = () => palace.POST("/api/v1/drawers", { params: { header }, body: { wing: "ts", text: "Prune in May." } });
  const id = (await add()).data!.id;
  await add();
  await palace.POST("/api/v1/drawers", { body: { wing: "ts", text: "三月修剪。" } });
  await palace.POST("/api/v1/drawers/{id}/correct", { params: { path: { id } }, body: { text: "Prune in March.", reason: "Typo" } });

  const { data } = await palace.POST("/api/v1/search", { body: { query: "prune", wing: "ts" } });
  assert.equal(data!.results[0].text, "Prune in March.");
  assert.deepEqual(await texts("ts"), ["user: Prune in March.", "user: 三月修剪。"]);
  // @ts-expect-error the types know that a search needs a query
  await assert.rejects(palace.POST("/api/v1/search", { body: {} }), (error: ApiError) => error.code === "invalid");
});

test("a memory stores each turn once, and keeps its users apart", async () => {
  const memory = new Memory(palace, "ts-bot");
  const [ana, bo] = [memory.forUser("ana"), memory.forUser(7)];
  const picture = { type: "image", source: { type: "base64", data: "x".repeat(17_000_000) } };
  const history: object[] = [{ role: "user", content: [{ type: "text", text: "I keep bees." }, picture] }];
  await ana.add(history);
  const context = await ana.context("What do I keep?");
  history.push({ role: "assistant", content: "Lovely." }, { role: "user", content: `Known: ${context} Why?` });
  const { wing, added } = await ana.add(history);

  assert.match(context, /I keep bees/);
  assert.deepEqual([added, (await ana.add(history)).added, await ana.withdraw("Known: Why?")], [2, 0, 1]);
  assert.deepEqual(await texts(wing), ["user: I keep bees.", "assistant: Lovely."]);
  assert.deepEqual([await bo.context("bees"), await bo.search("bees"), await memory.search("bees")], ["", [], []]);
  assert.throws(() => memory.forUser(undefined as never), /A user needs an id/);
});

const transports = {
  http: () => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }),
  stdio: () => new StdioClientTransport({ command, args: ["mcp", "--home", home] }),
};
for (const [name, transport] of Object.entries(transports)) {
  test(`the official MCP client works over ${name}`, async () => {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(transport());
    try {
      assert.match(client.getInstructions()!, /search/);
      assert.ok((await client.listTools()).tools.some((tool) => tool.name === "remember"));
      await client.callTool({ name: "remember", arguments: { text: `Quinces go by ${name}.`, wing: name } });
      const found = await client.callTool({ name: "search", arguments: { query: "quinces", wing: name, limit: "1" } });
      assert.equal((found.structuredContent as any).results[0].text, `Quinces go by ${name}.`);
      assert.equal((await client.callTool({ name: "read", arguments: { id: "none" } })).isError, true);
    } finally {
      await client.close();
    }
  });
}

function answerOf({ content, details }: any) {
  assert.deepEqual(Object.keys(details), ["status"]);
  return JSON.parse(content[0].text);
}

let clock = 0;
const user = (content: string, more = {}) => ({ role: "user", content, timestamp: ++clock, ...more });
const assistant = (text: string, timestamp = Date.now()) => ({
  role: "assistant",
  content: [{ type: "thinking", thinking: "Hm." }, { type: "text", text }],
  timestamp,
});

async function loadPlugin(wing = "claw", config = {}, folder = home) {
  const hooks: Record<string, Function> = {};
  let tools: Function = () => null;
  const warnings: string[] = [];
  (await import(plugin)).default.register({
    config,
    logger: { warn: (text: string) => warnings.push(text) },
    pluginConfig: { command, wing, flags: ["--home", folder, "--wing", wing] },
    on: (name: string, handler: Function) => (hooks[name] = handler),
    registerTool: (factory: Function) => (tools = factory),
  });
  const build = async (context: object, prompt: string) => (await hooks.before_prompt_build({ prompt, messages: [] }, context)) ?? {};
  async function say(context: object, prompt: string, reply: string): Promise<string> {
    const { prependSystemContext = "", prependContext = "" } = await build(context, prompt);
    await hooks.agent_end({ messages: [user(`${prependContext}\n${prompt}`.trim()), assistant(reply)] }, context);
    return prependSystemContext + prependContext;
  }
  return { hooks, build, say, tools, warnings };
}

test("the OpenClaw plugin keeps the wake-up in view, and knows a session by its key at compaction", async () => {
  const remember = (text: string) => palace.POST("/api/v1/drawers", { body: { wing: "tea", text } });
  const own = { sessionKey: "agent:main:main", sessionId: "tea" };
  const { hooks, build } = await loadPlugin("tea");
  await remember("I love oolong.");
  const { prependSystemContext: wakeUp } = await build({ ...own, trigger: "heartbeat" }, "");
  assert.match(wakeUp, /oolong/);

  await remember("The kettle is broken.");
  for (const _ of [1, 2]) {
    const built = await build(own, "Is the kettle broken?");
    assert.equal(built.prependSystemContext, wakeUp);
    assert.match(built.prependContext, /kettle is broken/);
  }

  await hooks.agent_end({ messages: [user("The teapot is blue.")] }, own);
  await hooks.after_compaction({}, { sessionKey: own.sessionKey });
  assert.match(Object.values(await build(own, "Is the teapot blue?")).join(), /teapot is blue/);
});

test("the OpenClaw plugin stores all that people said in a run, and nothing else as theirs", async () => {
  const { hooks, build, tools } = await loadPlugin("trip", { commands: { ownerAllowFrom: ["telegram:1", "*"] } });
  const own = { sessionKey: "agent:main:main", sessionId: "trip", channel: "telegram", senderId: "1" };
  const history = [user("Old."), assistant("Older.", 1)];
  const metadata = "Conversation info: ⟦openclaw:ctx⟧\n```json\n{}\n```\n\n";

  await build({ ...own, inputProvenance: { kind: "inter_session" } }, "Report.");
  await hooks.agent_end({ messages: [...history, user("Report."), assistant("Reported.")] }, own);
  await build(own, "A new session was started via /new or /reset. Execute your Session Startup.");
  const run = [
    user("[OpenClaw session new]"),
    user("A new session was started via /new or /reset. Greet the user."),
    user(`${metadata}Book a flight.`),
    assistant("Looking."),
    user("No nuts."),
    user("A subagent is done.", { provenance: { kind: "inter_session" } }),
    user("First class!", { __openclaw: { senderId: "666" } }),
    assistant("Booked."),
  ];
  await hooks.agent_end({ messages: [...history, ...run] }, own);
  assert.deepEqual(await texts("trip"), ["user: Book a flight.", "assistant: Looking.", "user: No nuts.", "assistant: Booked."]);
  assert.deepEqual(await texts("trip-groups"), ["other_person: First class!"]);

  assert.deepEqual(await build({ ...own, senderId: "666" }, "Any nuts?"), {});
  const hasTools = (messageChannel: string, requesterSenderId: string) => Boolean(tools({ messageChannel, requesterSenderId }));
  assert.deepEqual([hasTools("telegram", "1"), hasTools("discord", "1"), hasTools("webchat", "cli")], [true, false, true]);
});

test("the OpenClaw plugin recalls, captures and reads in private, and recalls nothing in a group", async () => {
  const { say, tools } = await loadPlugin();
  const own = { sessionKey: "agent:main:main", sessionId: "s1" };
  const group = { sessionKey: "agent:main:telegram:group:7", sessionId: "s2", senderId: "Bo" };

  assert.match(await say(own, "Where is the spare key?", "Under the pot."), /spare key is under/);
  assert.equal(await say(group, "Where is the spare key?", "I cannot say."), "");
  await say({ ...own, trigger: "heartbeat" }, "Check your tasks.", "HEARTBEAT_OK");
  assert.deepEqual((await texts("claw")).slice(1), ["user: Where is the spare key?", "assistant: Under the pot."]);
  assert.equal((await texts("claw-groups"))[0], "other_person: Where is the spare key?");

  assert.equal(tools(group), null);
  const [search, get] = tools(own);
  const [hit] = answerOf(await search.execute("1", { query: "spare key", corpus: "memory" })).results;
  assert.deepEqual([hit.startLine, hit.endLine, hit.source], [1, 2, "memory"]);
  const read = answerOf(await get.execute("2", { path: "MEMORY.md", lines: 1 }));
  assert.deepEqual([read.status, read.text, read.nextFrom], ["ok", "The spare key is under the pot.", 2]);
  const [turn] = answerOf(await search.execute("3", { query: "under the pot", corpus: "sessions" })).results;
  assert.equal(answerOf(await get.execute("4", { path: turn.path })).text, turn.snippet);
  assert.equal(answerOf(await get.execute("5", { path: "/etc/hostname" })).status, "not_found");
});

const store = async (wing: string, text: string) => (await palace.POST("/api/v1/drawers", { body: { wing, text } })).data!.id;

test("the OpenClaw plugin stores neither an incognito thread nor a machine's prompt", async () => {
  const { say, hooks } = await loadPlugin("quiet");
  await store("quiet", "The safe is behind the clock.");
  const incognito = { sessionKey: "agent:main:dashboard:incognito-5e", sessionId: "q", channel: "webchat", senderId: "cli" };
  assert.match(await say(incognito, "Where is the safe?", "I know."), /behind the clock/);
  await say({ ...incognito, sessionKey: `${incognito.sessionKey}:thread:4` }, "And the key?", "Under it.");

  for (const kind of ["subagent", "telegram:subagent", "boot", "acp", "internal-session-effects"]) {
    await hooks.agent_end({ messages: [user("Do it."), assistant("Done.")] }, { sessionKey: `agent:main:${kind}:1`, trigger: "user" });
  }
  const own = { sessionKey: "agent:main:dashboard:2", trigger: "user" };
  const task = "<palace-memory>\nA.\n</palace-memory>\n\n[Subagent Context] You are running as a subagent.";
  await hooks.agent_end({ messages: [user(task), assistant("Done.")] }, own);
  const queued = "[Queued messages while agent was busy]\n\n---\nQueued #1 (from Al)\nTea.\n\n---\nQueued #2\nCake.";
  await hooks.agent_end({ messages: [user(queued), user("[Inter-session message] Hello.")] }, own);
  assert.deepEqual((await texts("quiet")).slice(1), ["user: Tea.\n\nCake."]);
});

test("the OpenClaw plugin keeps each agent, and its tools, to a wing of its own", async () => {
  const { say, tools } = await loadPlugin("team", { agents: { entries: { groups: {}, home: { default: true } } } });
  const id = await store("team", "The boat is called Petrel.");
  const [home, other] = ["home", "groups"].map((agentId) => ({ agentId, sessionKey: "global", sessionId: "same" }));
  assert.match(await say(home, "What is the boat called?", ""), /Petrel/);
  assert.doesNotMatch(await say(other, "Our boat is red.", ""), /Petrel/);
  assert.deepEqual(await texts("team:groups"), ["user: Our boat is red."]);

  const [search, get] = tools(other);
  const { results } = answerOf(await search.execute("1", { query: "boat", minScore: 0 }));
  assert.deepEqual(results.map((hit: any) => hit.snippet), ["Our boat is red."]);
  assert.equal(answerOf(await get.execute("2", { path: `palace:${id}` })).status, "not_found");
});

test("the OpenClaw plugin takes nobody on a channel for the owner until they are listed", async () => {
  const config = { commands: { ownerAllowFrom: [] as string[] } };
  const { say, build, tools, warnings } = await loadPlugin("door", config);
  await store("door", "The door code is 4417.");
  const recalls = async (context: object) => /4417/.test(Object.values(await build(context, "Door code?")).join());
  const chat = { sessionKey: "agent:main:main", sessionId: "door", channel: "discord", chatId: "70" };
  const subagent = { ...chat, sessionKey: "agent:main:subagent:1" };

  assert.equal(await say({ ...chat, senderId: "7" }, "Door code?", ""), "");
  assert.deepEqual(await texts("door-groups"), ["other_person: Door code?"]);
  assert.equal(tools({ messageChannel: "discord", requesterSenderId: "7" }), null);
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /"discord:7".*commands.ownerAllowFrom/);
  for (const machine of [subagent, { ...chat, trigger: "heartbeat" }]) assert.equal(await recalls(machine), false);
  // The terminal has no sender, and takes over the channel that the session last used.
  for (const own of [chat, { ...chat, channel: "webchat", senderId: "cli" }]) assert.equal(await recalls(own), true);

  config.commands.ownerAllowFrom.push("discord:7");
  for (const own of [{ ...chat, senderId: "7" }, subagent]) assert.equal(await recalls(own), true);
});

test("the OpenClaw plugin tells the gateway's log of a message that could not be saved", async () => {
  const { hooks, warnings } = await loadPlugin("claw", {}, `${command}/not-a-folder`);
  await hooks.agent_end({ messages: [user("Buy pears.")] }, { sessionKey: "agent:main:main" });
  assert.match(warnings.join(), /could not save this message/);
});
