import type { Schemas } from "@/api/client";
import type { paths } from "@/api/schema";

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
/** A method and a path of the API's schema, such as "GET /jobs/{job_id}". */
type Route =
  `${Method} ${keyof paths extends infer Path ? (Path extends `/api/v1${infer Rest}` ? Rest : never) : never}`;

export interface ReceivedRequest {
  url: URL;
  headers: Headers;
  // biome-ignore lint/suspicious/noExplicitAny: each test knows the body of its own route.
  body: any;
}

/** A Response is sent as it is, undefined as 204, and anything else as JSON. */
type Answer = ((request: ReceivedRequest) => unknown) | object | undefined;

const answers = new Map<Route, Answer>();
let received: { route: Route; request: ReceivedRequest }[] = [];

const matches = (route: Route, method: string, url: URL): boolean =>
  new RegExp(`^${route.replace(" ", " /api/v1").replace(/\{\w+\}/g, "[^/]+")}$`).test(`${method} ${url.pathname}`);

/** An error response, as the API sends them. */
export const problem = (status: number, detail: string, rest: Partial<Schemas["ProblemDetails"]> = {}): Response =>
  Response.json({ status, detail, hint: null, errors: [], ...rest }, { status });

/** Stands in for the console behind `fetch`. A route that a test has not set answers 501. */
export const fakeApi = {
  /** Sets or replaces a route's answer. A function may return a promise, to hold its answer back. */
  on(route: Route, answer?: Answer): void {
    answers.set(route, answer);
  },

  has: (route: Route): boolean => answers.has(route),

  /** The requests that a route has received, oldest first. */
  requests: (route: Route): ReceivedRequest[] =>
    received.filter((entry) => entry.route === route).map(({ request }) => request),

  reset(): void {
    answers.clear();
    received = [];
  },

  async fetch(sent: Request): Promise<Response> {
    const url = new URL(sent.url);
    const route = [...answers.keys()].find((candidate) => matches(candidate, sent.method, url));
    if (!route) return problem(501, `The test has set no answer for ${sent.method} ${url.pathname}.`);
    const text = await sent.text();
    const request = { url, headers: sent.headers, body: text ? JSON.parse(text) : undefined };
    received.push({ route, request });
    const answer = answers.get(route);
    const result = typeof answer === "function" ? await answer(request) : answer;
    if (result instanceof Response) return result.clone();
    return result === undefined ? new Response(null, { status: 204 }) : Response.json(result);
  },
};
