// Reading OpenClaw's messages: which belong to a run, and what a person said in one.

const INBOUND_METADATA = /^[^\n]*⟦openclaw:ctx⟧\n```json\n.*\n```\n*/gm;
// With the prompt for /new and /reset. A note that was typed after the command comes last.
const RESET = /^A new session was started via \/new or \/reset\b/m;
const RESET_NOTE = /^User note for this reset turn[^\n]*\n(.*)/ms;
const PLACEHOLDER = /^\[(?:OpenClaw [^\]\n]*|User sent media without caption)\]/;

export function textOf(message) {
  const content = message?.content;
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.filter((part) => part?.type === "text").map((part) => part.text).join("\n\n");
}

export function typedIn(text) {
  const own = RESET.test(text) ? (RESET_NOTE.exec(text)?.[1] ?? "") : text.replace(INBOUND_METADATA, "");
  return PLACEHOLDER.test(own) ? "" : own;
}

// OpenClaw hands over the whole session. A count would not survive compaction, and a prompt is
// stamped when it arrives, so the run is what follows the last reply from before it started.
export function messagesOfRun(messages, startedAt = Infinity) {
  const lastPrompt = messages.findLastIndex((message) => message?.role === "user");
  const lastOldReply = messages.findLastIndex(
    (message, index) => index < lastPrompt && message?.role === "assistant" && message.timestamp < startedAt,
  );
  return messages.slice(lastOldReply + 1);
}
