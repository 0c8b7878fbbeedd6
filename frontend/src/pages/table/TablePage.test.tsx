import { screen } from "@testing-library/react";
import { expect, test, vi } from "vitest";
import { fakeApi, problem } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { Simulator } from "./Simulator";
import { Space } from "./Space";
import { TablePage } from "./TablePage";
import { Thresholds } from "./Thresholds";

vi.mock("@/ui/charts/TimeSeries", () => ({ TimeSeries: () => null }));

const TABLE = {
  id: "1-2",
  observed_at: "2026-01-01T00:00:00Z",
  statistics: "counted",
  xid_age: 10_079,
  freeze_max_age: 200_000_000,
  autovacuum_off: null,
  indexes: [],
  triggers: { vacuum: { threshold: 1050 }, insert: { threshold: null }, analyze: { threshold: null } },
  trigger_progress: [{ name: "vacuum", value: 1880, threshold: 1050, fraction: 1.79, exceeded: true }],
};
const HEAP = { toast: false, size_bytes: 8192, dead_bytes: 0, reusable_bytes: 0, exact: true, doubt: null };

const gaugeText = (name: string) => screen.getByRole("group", { name }).textContent;

function renderSpace(measurement: object) {
  const last = { measured_at: TABLE.observed_at, heaps: [HEAP], indexes: [], remedies: [], ...measurement };
  fakeApi.on("GET /servers/{server_id}/tables/{table_id}/space", { last });
  return renderInApp(<Space table={TABLE} />);
}

test("a missing table's page hides its id and leads back to the list", async () => {
  fakeApi.on("GET /servers/{server_id}/tables/{table_id}", problem(404, '"16387-x" is not a table id.'));
  await renderInApp(<TablePage />, { route: "/servers/$serverId/tables/$tableId", url: "/servers/s1/tables/16387-x" });
  const link = await screen.findByRole("link", { name: "See this server's tables" });
  expect(link.getAttribute("href")).toBe("/servers/s1/tables");
  expect(screen.queryByText(/16387/)).toBeNull();
});

test("each gauge shows the threshold as PostgreSQL has it", async () => {
  await renderInApp(<Thresholds table={TABLE} />);
  expect(gaugeText("Dead rows")).toBe("Dead rows1,880179%Vacuum starts above 1,050");
  expect(gaugeText("XID age")).toContain("Anti-wraparound vacuum starts above 200,000,000");
});

test("no vacuum is promised while autovacuum is off for the table", async () => {
  await renderInApp(<Thresholds table={{ ...TABLE, autovacuum_off: { detail: "It is off.", hint: null } }} />);
  expect(gaugeText("Dead rows")).toContain("Threshold 1,050, but autovacuum is off");
});

test("a table with an unmeasured index is not declared free of bloat", async () => {
  await renderSpace({ indexes: [{ name: "i", size_bytes: 8192, bloat_bytes: null, doubt: { detail: "It is GIN." } }] });
  expect(await screen.findByText(/The others are unknown/)).toBeTruthy();
});

test("a blocking REINDEX is not titled CONCURRENTLY", async () => {
  await renderSpace({ remedies: [{ action: "reindex", index: null, disk_bytes: 1, sql: "REINDEX INDEX i;" }] });
  expect(await screen.findByRole("heading", { name: "REINDEX would help" })).toBeTruthy();
});

test("a value that the simulator refuses is explained once, at its field", async () => {
  const name = "autovacuum_vacuum_threshold";
  const path = "/servers/{server_id}/tables/{table_id}";
  const errors = [{ path: ["set", name], message: "Give a whole number." }];
  fakeApi.on(`GET ${path}/reloptions`, { items: [{ name, effective: { value: "50" } }] });
  fakeApi.on(`POST ${path}/simulation`, ({ body }) =>
    body.set[name] ? problem(422, "It is not valid.", { errors }) : new Promise(() => {}),
  );
  const place = { route: "/servers/$serverId/tables/$tableId", url: "/servers/s1/tables/1-2" };
  const { user } = await renderInApp(<Simulator table={{ ...TABLE, reloptions: {} }} />, place);
  await user.type(await screen.findByLabelText("Dead rows: threshold"), "x");
  await screen.findByRole("textbox", { description: "Give a whole number." });
  expect(screen.getAllByText("Give a whole number.")).toHaveLength(1);
});
