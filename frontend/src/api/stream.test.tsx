import { QueryClientProvider, useQuery } from "@tanstack/react-query";
import { act, renderHook } from "@testing-library/react";
import type { ReactNode } from "react";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { api, queryClient } from "./client";
import { followSession, useSession } from "./session";
import { serversQuery, useDisconnected, useStream, vacuumsQuery } from "./stream";

let sources: FakeEventSource[];

class FakeEventSource extends EventTarget {
  isClosed = false;
  onopen = () => {};
  onerror = () => {};
  constructor(readonly url: string) {
    super();
    sources.push(this);
  }
  close(): void {
    this.isClosed = true;
  }
  send(event: string, data: unknown): void {
    this.dispatchEvent(new MessageEvent(event, { data: JSON.stringify(data) }));
  }
}

const JOBS = "GET /servers/{server_id}/jobs";
const advance = (ms: number) => act(() => vi.advanceTimersByTimeAsync(ms));
const cachedVacuums = (serverId: string) => queryClient.getQueryData(vacuumsQuery(serverId).queryKey);
const wrapper = ({ children }: { children: ReactNode }) => (
  <QueryClientProvider client={queryClient}>{children}</QueryClientProvider>
);

async function renderPage() {
  const page = renderHook(
    (serverId: string) => {
      useStream(serverId);
      api.useQuery("get", "/api/v1/servers/{server_id}/jobs", { params: { path: { server_id: serverId } } });
      const servers = useQuery(serversQuery()).data;
      return { servers, session: useSession().data, isDisconnected: useDisconnected() };
    },
    { wrapper, initialProps: "s1" },
  );
  await advance(10);
  return page;
}

beforeEach(() => {
  sources = [];
  vi.stubGlobal("EventSource", FakeEventSource);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  fakeApi.on("GET /session", { caller: { user_id: "u1", role: "admin" } });
  fakeApi.on("GET /servers", { items: [] });
  fakeApi.on(JOBS, { items: [] });
});

afterEach(() => vi.useRealTimers());

test("snapshots go into the cache", async () => {
  const { result } = await renderPage();
  sources[0].send("servers", { items: [{ id: "s1" }] });
  sources[0].send("vacuums", { items: [{ pid: 7 }] });
  await advance(10);
  expect(result.current.servers).toEqual({ items: [{ id: "s1" }] });
  expect(cachedVacuums("s1")).toEqual({ items: [{ pid: 7 }] });
});

test("a slow response does not overwrite a newer snapshot", async () => {
  let respond = (_: unknown) => {};
  fakeApi.on("GET /servers", () => new Promise((resolve) => (respond = resolve)));
  const { result } = await renderPage();
  sources[0].send("servers", { items: ["new"] });
  respond({ items: ["old"] });
  await advance(10);
  expect(result.current.servers).toEqual({ items: ["new"] });
});

test("a burst of changes refetches the list once", async () => {
  await renderPage();
  for (let event = 0; event < 20; event++) sources[0].send("changed", "jobs");
  await advance(5000);
  expect(fakeApi.requests(JOBS)).toHaveLength(2);
});

test("a lost connection is reported, and after reconnecting the lists are refetched", async () => {
  const { result } = await renderPage();
  sources[0].onerror();
  await advance(10);
  expect(result.current.isDisconnected).toBe(true);
  expect(sources.map(({ isClosed }) => isClosed)).toEqual([true]);

  await advance(2000);
  expect(fakeApi.requests(JOBS)).toHaveLength(1);
  sources[1].onopen();
  await advance(10);
  expect(result.current.isDisconnected).toBe(false);
  expect(fakeApi.requests(JOBS)).toHaveLength(2);
});

test("another server gets a stream of its own, and the old one is not reopened", async () => {
  const { rerender } = await renderPage();
  sources[0].onerror();
  rerender("s2");
  await advance(5000);
  expect(sources.map(({ url }) => url)).toEqual(["/api/v1/stream?server_id=s1", "/api/v1/stream?server_id=s2"]);

  sources[1].send("vacuums", { items: [{ pid: 8 }] });
  expect(cachedVacuums("s2")).toEqual({ items: [{ pid: 8 }] });
  expect(cachedVacuums("s1")).toBeUndefined();

  rerender("s3");
  expect(sources.map(({ isClosed }) => isClosed)).toEqual([true, true, false]);
});

test("a hidden tab gives up its stream until it is shown again", async () => {
  const setVisibility = (state: DocumentVisibilityState) => {
    vi.spyOn(document, "visibilityState", "get").mockReturnValue(state);
    act(() => void document.dispatchEvent(new Event("visibilitychange")));
  };
  await renderPage();
  setVisibility("hidden");
  expect(sources.map(({ isClosed }) => isClosed)).toEqual([true]);
  setVisibility("visible");
  expect(sources.map(({ isClosed }) => isClosed)).toEqual([true, false]);
});

test("when the session ends, its data is forgotten and the console is not blamed", async () => {
  followSession();
  const { result } = await renderPage();
  sources[0].send("vacuums", { items: [{ pid: 7 }] });
  fakeApi.on("GET /session", { caller: null });
  sources[0].send("changed", "session");
  sources[0].onerror();
  expect(queryClient.getQueryData(["stream"])).not.toBe(false);
  await advance(10);
  expect(result.current.session).toEqual({ caller: null });
  expect(cachedVacuums("s1")).toBeUndefined();
});
