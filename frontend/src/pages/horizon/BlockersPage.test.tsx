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

async function show(
  holders: object[],
  { incomplete = null as object | null, pastTotal = 0, search = "", catalogHolders = [] as object[] } = {},
) {
  const reading = { observed_at: "2027-01-01T00:05:00Z", incomplete };
  const headline = { summary: "The headline.", clear: false, catalogs_first: catalogHolders.length > 0 };
  const horizon = {
    items: holders,
    database: "app",
    databases: [{ name: "app" }],
    catalog_items: catalogHolders,
    headline,
  };
  fakeApi.on("GET /servers/{server_id}/horizon", { ...horizon, ...reading });
  fakeApi.on("GET /servers/{server_id}/locks", { items: [], ...reading });
  fakeApi.on("GET /servers/{server_id}/horizon/history", { items: [], total: pastTotal });
  return renderInApp(<BlockersPage />, { route: "/servers/$serverId/blockers", url: `/servers/s1/blockers${search}` });
}

test("a lasting holder is shown with its fix", async () => {
  await show([HOLDER]);
  await screen.findByText("The headline.");
  expect(screen.getByRole("article", { name: "Pid 42" }).textContent).toContain(HOLDER.fix);
});

test("a snapshot is not blamed for a transaction in another database", async () => {
  await show([{ ...HOLDER, lasting: false, behind: "writer" }]);
  await screen.findByText(/only because another transaction is still open/);
  expect(screen.getByRole("article", { name: "Pid 42" }).textContent).not.toContain(HOLDER.fix);
});

test("an incomplete reading gives no all-clear", async () => {
  await show([], { incomplete: { detail: "The server is down.", hint: null } });
  await screen.findByText("pgvac sees no holder, but may be missing some");
  await screen.findByText(/sees no lock chain, but may be missing some/);
  expect(screen.queryByText(/Vacuum can remove every dead row/)).toBeNull();
});

test("a hold on the catalogs alone comes first, and gives no all-clear", async () => {
  const slot = { ...HOLDER, kind: "replication_slot", name: "feed", via: "catalog_xmin" };
  await show([], { catalogHolders: [slot] });
  await screen.findByText("Nothing holds back ordinary tables at this moment");
  const panels = screen.getAllByRole("heading", { name: /^What holds back/ });
  expect(panels[0]?.textContent).toBe("What holds back only the system catalogs");
});

test("a query on a standby is previewed on that standby", async () => {
  const standby = { label: "pid 77 on standby second", servers: [{ id: "s2", name: "second" }], certain: true };
  const clearances = [{ action: "cancel", pid: 77, name: null, server_id: "s2", server_name: "second" }];
  fakeApi.on("POST /servers/{server_id}/clearances/preview", { summary: "Cancel the statement of pid 77", sql: "" });
  const { user } = await show([{ ...HOLDER, kind: "standby_feedback", standby, clearances }]);
  await screen.findByRole("article", { name: "Pid 77 on standby second" });
  await user.click(screen.getByRole("button", { name: "Cancel the statement on second" }));
  await screen.findByText("Cancel the statement of pid 77 on second");
  const [preview] = fakeApi.requests("POST /servers/{server_id}/clearances/preview");
  expect(preview?.url.pathname).toBe("/api/v1/servers/s2/clearances/preview");
});

test("a page past the last does not say that there were no holds", async () => {
  await show([], { pastTotal: 3, search: "?page=99" });
  await screen.findByText("There is no page 99");
  expect(screen.queryByText(/No hold lasted/)).toBeNull();
});
