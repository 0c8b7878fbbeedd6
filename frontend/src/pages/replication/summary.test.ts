import { expect, test } from "vitest";
import type { Schemas } from "@/api/client";
import { summarizeReplication } from "./summary";

const lag = (trend: string, megabytes: number, catchUp: number | null = null) => ({
  trend,
  bytes: megabytes << 20,
  catch_up_seconds: catchUp,
});
const CAUGHT_UP = { name: "a", health: "caught_up", lag: lag("caught_up", 0) };

function summarize(slots: object[], subscriptions: object[] = [], incomplete: object | null = null): string {
  const page = (items: object[]): unknown => ({ items, total: items.length, incomplete });
  return summarizeReplication(page(subscriptions) as Schemas["Subscriptions"], page(slots) as Schemas["Slots"]);
}

test("replication is said to keep up only when every lag is known and current", () => {
  expect(summarize([CAUGHT_UP])).toBe("Replication is keeping up.");
  expect(summarize([CAUGHT_UP], [], { detail: "The server is down." })).toMatch(/cannot read replication/);
  expect(summarize([CAUGHT_UP, { name: "b", health: "inactive", lag: null }])).toBe("Replication slot b is inactive.");
  expect(summarize([CAUGHT_UP], [{ name: "s", health: "running", publisher: null }])).toMatch(/is unknown/);
});

test("a stopped subscription comes before the largest lag, and that before a smaller one", () => {
  const slots = [
    { name: "small", health: "stalled", lag: lag("stalled", 2) },
    { name: "large", health: "catching_up", lag: lag("catching_up", 50, 20) },
  ];
  expect(summarize(slots)).toBe("Replication slot large is 50 MB behind, and should catch up in 20 s.");
  expect(summarize(slots, [{ name: "s", health: "not_running" }])).toBe("Subscription s is not running.");
});

test("a subscription is named rather than its own slot, whose lag was read a moment later", () => {
  const slot = { name: "feed", pid: 7, health: "steady", lag: lag("steady", 21) };
  const subscription = { name: "s", health: "steady", publisher: { slot: { ...slot, lag: lag("steady", 20) } } };
  expect(summarize([slot], [subscription])).toBe("Subscription s is 20 MB behind.");
});
