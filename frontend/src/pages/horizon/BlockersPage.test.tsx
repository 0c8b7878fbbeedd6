import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { BlockersPage } from "./BlockersPage";

const HOLDER = {
  id: "h",
  kind: "session",
  via: "snapshot",
  pid: 42,
  xid_age: 5000,
  since: "2027-01-01T00:00:00Z",
  lasting: true,
  behind: null,
  fix: "Let the statement finish, or cancel it.",
  clearances: [],
  release: { xids: 5000, seconds: 300 },
};

async function show(holders: object[], { incomplete = null as object | null, pastTotal = 0, search = "" } = {}) {
  const reading = { observed_at: "2027-01-01T00:05:00Z", incomplete };
  const horizon = { items: holders, database: "app", databases: [{ name: "app" }], catalog_items: [] };
  fakeApi.on("GET /servers/{server_id}/horizon", { ...horizon, ...reading });
  fakeApi.on("GET /servers/{server_id}/locks", { items: [], ...reading });
  fakeApi.on("GET /servers/{server_id}/horizon/history", { items: [], total: pastTotal });
  await renderInApp(<BlockersPage />, { route: "/servers/$serverId/blockers", url: `/servers/s1/blockers${search}` });
}

test("a lasting holder is named first, with its fix", async () => {
  await show([HOLDER]);
  await screen.findByText("Pid 42 has held back vacuum in app for 5 min (5,000 XIDs).");
  expect(screen.getByRole("article", { name: "Pid 42" }).textContent).toContain(HOLDER.fix);
});

test("a snapshot is not blamed for a transaction in another database", async () => {
  await show([{ ...HOLDER, lasting: false, behind: "writer" }]);
  await screen.findByText(/^A transaction in another database has held back vacuum in app/);
  expect(screen.getByRole("article", { name: "Pid 42" }).textContent).not.toContain(HOLDER.fix);
});

test("an incomplete reading gives no all-clear", async () => {
  await show([], { incomplete: { detail: "The server is down.", hint: null } });
  await screen.findByText("pgvac cannot tell whether anything holds back vacuum in app.");
  await screen.findByText(/sees no lock chain, but may be missing some/);
  expect(screen.queryByText(/Vacuum can remove every dead row/)).toBeNull();
});

test("a page past the last does not say that there were no holds", async () => {
  await show([], { pastTotal: 3, search: "?page=99" });
  await screen.findByText("There is no page 99");
  expect(screen.queryByText(/No hold lasted/)).toBeNull();
});
