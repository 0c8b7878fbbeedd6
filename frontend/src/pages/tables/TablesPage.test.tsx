import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { TablesPage } from "./TablesPage";

const LIST = "GET /servers/{server_id}/tables";
const TABLE = {
  id: "1-2",
  database: "shop",
  schema: "public",
  name: "orders",
  kind: "table",
  persistence: "permanent",
  statistics: "counted",
  size_bytes: 8192,
  rows: 10,
  dead_rows: 50,
  xid_age: 5,
  autovacuum_off: null,
  trigger_progress: [{ name: "vacuum", value: 50, threshold: 50, fraction: 1, exceeded: false }],
  due: false,
  anti_wraparound_due: false,
};

function renderPage({ items = [TABLE], total = items.length, search = "", state = "up", role = "admin" } = {}) {
  fakeApi.on(LIST, { items, total });
  const databases = [{ name: "shop", swept_at: "2026-01-01T00:00:00Z", due_count: 2 }];
  return renderInApp(<TablesPage />, {
    role,
    server: { state, databases, capabilities: { autovacuum: true } },
    route: "/servers/$serverId/tables",
    url: `/servers/s1/tables${search}`,
  });
}

test("a long name is shown whole, and is also its own title", async () => {
  const name = "customer_subscription_events_2026_01";
  await renderPage({ items: [{ ...TABLE, name }] });
  const link = await screen.findByRole("link", { name: `public.${name}` });
  expect(link.hasAttribute("data-truncate")).toBe(false);
  expect(screen.getByTitle(`public.${name}`).style.overflowWrap).toBe("anywhere");
});

test("a table that is exactly at its threshold is not called due", async () => {
  await renderPage();
  expect((await screen.findByTitle("50 dead rows. Vacuum starts above 50.")).textContent).toBe("dead rows100%");
});

test("a table that is due by its age says so, instead of showing its dead rows", async () => {
  await renderPage({ items: [{ ...TABLE, due: true, anti_wraparound_due: true }] });
  await screen.findByText("due for an anti-wraparound vacuum");
  expect(screen.queryByText("dead rows")).toBeNull();
});

test.each([
  ["", "false"],
  ["?kind=toast", "true"],
  ["?search=pg_toast_16", "true"],
])("empty TOAST tables are listed only when asked for: '%s'", async (search, included) => {
  await renderPage({ search });
  await screen.findByRole("table");
  expect(fakeApi.requests(LIST)[0].url.searchParams.get("include_empty_toast")).toBe(included);
  expect(screen.queryByText(/Empty TOAST tables are left out/) === null).toBe(included === "true");
});

test.each([
  ["up", /2 tables are due/],
  ["down", /2 tables were due/],
])("the summary is in the present tense only while the server is up: %s", async (state, summary) => {
  await renderPage({ state });
  expect(screen.getByText(summary)).toBeTruthy();
});

test("a page past the last does not say that no table matches", async () => {
  await renderPage({ items: [], total: 3, search: "?page=99" });
  await screen.findByRole("button", { name: /page/i });
  expect(screen.queryByText("No table matches")).toBeNull();
});

test("a viewer is told which role Refresh needs", async () => {
  const { user } = await renderPage({ role: "viewer" });
  await user.hover(screen.getByRole("button", { name: "Refresh" }));
  expect(await screen.findByText(/needs the operator role/)).toBeTruthy();
});
