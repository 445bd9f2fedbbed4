import type { Client } from "openapi-fetch";

import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];

/** A text of the user's, or messages as OpenAI, Anthropic, LangChain or Vercel's AI SDK write them. */
export type Messages = string | object | readonly (string | object)[];

// Palace stores only words, and a history's pictures would soon outgrow a request.
const MEDIA = new Set(["image", "image_url", "input_image", "input_audio", "audio", "file", "input_file"]);

/** What one agent remembers, in one wing. */
export class Memory {
  readonly #palace: Client<paths>;
  #place: { wing: string; persona?: string; user?: string };

  constructor(palace: Client<paths>, wing: string, { persona }: { persona?: string } = {}) {
    this.#palace = palace;
    this.#place = { wing, persona };
  }

  /** The memory of one of your program's users. It has nothing of anyone else's. */
  forUser(user: string | number): Memory {
    if (!(typeof user === "string" ? user.trim() : Number.isSafeInteger(user))) {
      throw new TypeError(`A user needs an id, such as "ana" or 42, and this is ${JSON.stringify(user)}.`);
    }
    const theirs = new Memory(this.#palace, this.#place.wing);
    theirs.#place = { ...this.#place, user: String(user) };
    return theirs;
  }

  /** Store the messages that are new. It is safe to send the whole history, or to retry. */
  async add(messages: Messages, { conversation }: { conversation?: string } = {}): Promise<Schemas["AddedMessages"]> {
    const body = { ...this.#place, messages: plain(messages), conversation };
    return (await this.#palace.POST("/api/v1/memory/messages", { body })).data!;
  }

  /** What the model should know to answer the user's last message, or "". */
  async context(messages: Messages, { budget }: { budget?: number } = {}): Promise<string> {
    const body = { ...this.#place, messages: plain(messages), budget };
    return (await this.#palace.POST("/api/v1/memory/context", { body })).data!.text;
  }

  /** The memories that best match a text, best first. */
  async search(query: string, { limit }: { limit?: number } = {}): Promise<Schemas["Hit"][]> {
    return (await this.#palace.POST("/api/v1/memory/search", { body: { ...this.#place, query, limit } })).data!.results;
  }

  /** Take back the conversation's last messages, and return how many there were. */
  async withdraw(messages: Messages, { conversation }: { conversation?: string } = {}): Promise<number> {
    const body = { ...this.#place, messages: plain(messages), conversation };
    return (await this.#palace.POST("/api/v1/memory/withdraw", { body })).data!.withdrawn;
  }
}

function plain(messages: Messages): Record<string, unknown>[] {
  // A copy has only the fields, where a LangChain message's own toJSON would wrap them.
  const listed = [messages].flat().map((each) => (typeof each === "string" ? { role: "user", content: each } : { ...each }));
  const withoutMedia = (field: string, value: unknown) =>
    ["content", "parts", "output"].includes(field) && Array.isArray(value)
      ? value.filter((part) => !MEDIA.has(part?.type) && part?.source?.type !== "base64")
      : value;
  return JSON.parse(JSON.stringify(listed, withoutMedia));
}
