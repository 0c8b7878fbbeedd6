import { QueryClient } from "@tanstack/react-query";
import createFetchClient from "openapi-fetch";
import createClient from "openapi-react-query";
import { BASE } from "@/lib/address";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type Server = Schemas["ServerView"];
export type Run = Schemas["RunView"];
export type Table = Schemas["TableView"];
export type Job = Schemas["JobView"];
export type Reason = Schemas["Reason"];

export const queryClient = new QueryClient({
  defaultOptions: {
    // The event stream says when to refetch. Requests go out while the browser is offline, since localhost still works.
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

/** A message makes the other tabs refetch the session. They share the cookie, and a hidden tab has no event stream. */
export const sessionChannel = new BroadcastChannel("pgvac session");
let lastSessionChange: Promise<unknown> = Promise.resolve();

/**
 * Holds back a read of the session while a change to it is under way. A new password replaces the cookie, so a read
 * that carried the old one would sign the user out.
 */
function fetchAfterSessionChange(request: Request): Promise<Response> {
  if (!request.url.includes("/api/v1/session")) return fetch(request);
  if (request.method === "GET") return lastSessionChange.then(() => fetch(request));
  const response = fetch(request);
  lastSessionChange = Promise.allSettled([response]).then(() => sessionChannel.postMessage(null));
  return response;
}

/** Sends a request directly. Components usually use the hooks of `api` instead. */
export const http = createFetchClient<paths>({
  baseUrl: BASE,
  fetch: fetchAfterSessionChange,
  headers: { "X-Requested-With": "pgvac" },
});
export const api = createClient(http);

/** Returns the body of a successful `http` call, and throws the body of a failed one. */
export async function unwrap<Data>(call: Promise<{ data?: Data; error?: unknown; response: Response }>): Promise<Data> {
  const { data, error, response } = await call;
  if (!response.ok) throw error || new Error(response.statusText);
  return data as Data;
}

/** Refetches every GET query whose path contains `pathPart`, such as "/jobs". */
export const reread = (pathPart: string): Promise<void> =>
  queryClient.invalidateQueries({
    predicate: ({ queryKey }) => queryKey[0] === "get" && String(queryKey[1]).includes(pathPart),
  });

// A refusal may mean that the session has ended or that its role has changed.
http.use({
  onResponse({ response, schemaPath }) {
    if ([401, 403].includes(response.status) && !schemaPath.includes("/session")) void reread("/session");
  },
});
