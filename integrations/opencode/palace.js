// Palace as OpenCode's memory. `palace install opencode` writes this file, and overwrites changes.
// It speaks through `palace hook`, which starts the server and spools while that is down.

import { execFile } from "node:child_process";

const HOOK = ["hook", "--host", "opencode", "--wait", "25"];
const HOOK_MILLISECONDS = 30000;
const HOOK_OPTIONS = ["--home", "--wing", "--persona"];

// The plugin may be installed for the user and for the project. Only the first copy acts.
const copies = (globalThis[Symbol.for("palace.opencode")] ??= new Map());

export const Palace = async ({ client, directory }) => {
  if (!copies.has(directory)) copies.set(directory, import.meta.url);
  if (copies.get(directory) !== import.meta.url) return {};

  let command = []; // of Palace's MCP server, whose program and options the hook shares
  const briefings = new Map(); // by session, for those in which the user has written

  function hook(name, session, fields = {}) {
    const [program, ...words] = command;
    if (!program) return Promise.resolve("");
    const options = words.flatMap((word, at) => (HOOK_OPTIONS.includes(word) ? [word, words[at + 1]] : []));
    const event = { hook_event_name: name, session_id: session, cwd: directory, ...fields };
    return new Promise((resolve, reject) => {
      const limits = { cwd: directory, timeout: HOOK_MILLISECONDS };
      const done = (error, output) => (error ? reject(error) : resolve(output));
      const child = execFile(program, [...HOOK, ...options], limits, done);
      child.stdin.on("error", () => {}).end(JSON.stringify(event));
    })
      .then(JSON.parse)
      .catch((error) => ({ systemMessage: `Palace's hook failed. ${error.message}` }))
      .then(({ systemMessage: message, hookSpecificOutput }) => {
        if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {});
        return hookSpecificOutput?.additionalContext ?? "";
      });
  }

  // The briefing is part of the system prompt, where a compaction or a fork cannot touch it.
  async function brief(session) {
    briefings.set(session, await hook("SessionStart", session, { palace: { is_fleeting: true } }));
  }

  return {
    async config({ mcp }) {
      command = mcp?.palace?.command ?? [];
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
      if (!briefings.has(sessionID)) {
        const { data } = await client.session.get({ path: { id: sessionID } });
        if (data?.parentID) return; // a subagent's prompts are not the user's
      }
      if (!briefings.get(sessionID)) await brief(sessionID);
      const prompt = typed.map((part) => part.text).join("\n\n");
      const text = prompt && (await hook("UserPromptSubmit", sessionID, { prompt, prompt_id: message.id }));
      if (!briefings.get(sessionID)) await brief(sessionID); // the server may have been starting
      // Parts are sorted by id, so this one follows the last.
      const ids = { id: `${parts.at(-1)?.id}p`, sessionID, messageID: message.id };
      if (text) parts.push({ ...ids, type: "text", text, synthetic: true });
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (briefings.get(sessionID)) system.push(briefings.get(sessionID));
    },

    async event({ event: { type, properties } }) {
      const session = properties?.sessionID;
      if (!briefings.has(session)) return;
      // Palace then reads the replies and the tool use from OpenCode's database.
      if (type === "session.idle") await hook("Stop", session);
      if (type === "session.compacted") await hook("PostCompact", session).then(() => brief(session));
    },
  };
};
