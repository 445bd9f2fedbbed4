import createClient, { type Client, defaultPathSerializer } from "openapi-fetch";

import type { components, paths } from "./schema.js";

export type { components, operations, paths } from "./schema.js";
export { Memory, type Messages } from "./memory.js";
export type Drawer = components["schemas"]["Drawer"];
export type Fact = components["schemas"]["Fact"];
export type Palace = Client<paths>;

/** `code` is one of those in docs/reference/api-conventions.md. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
    this.name = "ApiError";
  }
}

/** A client whose routes, bodies and replies are all typed. A refusal is thrown as an ApiError. */
export function connect(url: string, token: string): Palace {
  const client = createClient<paths>({
    baseUrl: url,
    headers: { Authorization: `Bearer ${token}` },
    querySerializer: { array: { style: "form", explode: false } },
    // fetch would resolve a name such as ".." as a step in the path. The server trims the space.
    pathSerializer: (path, names) => defaultPathSerializer(path, names).replace(/\/(\.\.?)(?=\/|$)/g, "/$1%20"),
    redirect: "error",
  });
  client.use({
    async onResponse({ response }) {
      if (response.ok) return;
      const body = (await response.json().catch(() => ({}))) as Partial<components["schemas"]["Error"]>;
      const { code = "failed", message = `The server answered ${response.status}.` } = body.error ?? {};
      throw new ApiError(response.status, code, message);
    },
  });
  return client;
}

/** Store a document, picture or recording. */
export async function upload(
  palace: Palace,
  file: File,
  fields: Omit<components["schemas"]["UploadDocumentRequest"], "file">,
): Promise<components["schemas"]["Uploaded"]> {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) form.append(name, String(value));
  }
  form.append("file", file);
  const { data } = await palace.POST("/api/v1/documents", {
    body: { ...fields, file: file.name },
    bodySerializer: () => form,
  });
  return data!;
}

/** Every row of a list. `page` fetches the page at a cursor. */
export async function* every<Row>(
  page: (cursor?: string) => Promise<{ data?: { results: Row[]; next: string | null } }>,
): AsyncGenerator<Row> {
  let cursor: string | undefined;
  do {
    const { data } = await page(cursor);
    yield* data?.results ?? [];
    cursor = (data?.next && new URL(data.next).searchParams.get("cursor")) || undefined;
  } while (cursor);
}
