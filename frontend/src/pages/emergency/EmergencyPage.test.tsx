import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { EmergencyPage } from "./EmergencyPage";

const COMFORT = [/There is no emergency/, /Nothing holds back/, /^Clear$/, /^Not needed$/];

async function comfortShown(fields: object): Promise<boolean[]> {
  const young = { needs_freezing: false, holders: [], temporary_tables: [], run_ids: [], databases: [] };
  fakeApi.on("GET /servers/{server_id}/emergency", { ...young, ...fields });
  fakeApi.on("GET /servers/{server_id}/vacuums", { items: [] });
  await renderInApp(<EmergencyPage />);
  await screen.findByText("2. Freeze the oldest relations");
  return COMFORT.map((text) => screen.queryByText(text) !== null);
}

test("a server that is read in full and is young has no emergency", async () => {
  expect(await comfortShown({})).toEqual([true, true, true, true]);
});

test("a server that cannot be read gets no comfort", async () => {
  const incomplete = { detail: "This server has stopped answering.", hint: null };
  expect(await comfortShown({ outdated: true, incomplete })).toEqual([false, false, false, false]);
  screen.getByText(incomplete.detail);
});

test("a role that cannot see other sessions knows the ages, but not the holders", async () => {
  const incomplete = { detail: "Other sessions are hidden.", hint: null };
  expect(await comfortShown({ incomplete })).toEqual([true, false, false, true]);
});

test("the time left is not rounded up", async () => {
  const urgent = { counter: "xid", used: 2e9, left_seconds: 9599, per_second: 1, autovacuum_seconds: null };
  await comfortShown({ needs_freezing: true, urgent });
  screen.getByText("2 h 39 min");
});

test("a temporary table has its session's button, and the first step is not clear", async () => {
  const table = { detail: "It belongs to pid 7.", fix: "", clearances: [{ action: "disconnect", pid: 7 }] };
  expect(await comfortShown({ needs_freezing: true, temporary_tables: [table] })).toEqual([false, false, false, false]);
  screen.getByRole("button", { name: "End the session" });
});
