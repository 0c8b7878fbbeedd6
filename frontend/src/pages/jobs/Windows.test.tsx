import { screen, waitFor, within } from "@testing-library/react";
import { beforeEach, expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { Windows } from "./Windows";

const OPENINGS = "/servers/{server_id}/windows/{window_id}/openings";
const nightly = {
  id: "w1",
  server_id: "s1",
  name: "nightly",
  opens: "At 02:00 every day, UTC time",
  minutes: 60,
  choose: "dead_rows",
  selection: { tables: [], databases: [], pattern: null },
  chosen_tables: [],
  missing_table_count: 0,
  options: {},
  next_at: null,
};

beforeEach(() => {
  fakeApi.on("GET /servers/{server_id}/windows", { items: [nightly], total: 1 });
  fakeApi.on(`GET ${OPENINGS}`, { items: [], total: 0 });
});

test("Open now opens the window once on a double click", async () => {
  fakeApi.on("POST /servers/{server_id}/windows/preview", { next_at: [], chosen_count: 0, tables: [] });
  fakeApi.on(`POST ${OPENINGS}`, {});
  const { user } = await renderInApp(<Windows />);
  await user.click(await screen.findByRole("button", { name: "Open now" }));
  await screen.findByText(/it would work on no table/);
  await user.dblClick(within(screen.getByRole("dialog")).getByRole("button", { name: "Open now" }));
  await waitFor(() => expect(screen.queryByRole("dialog")).toBeNull());
  expect(fakeApi.requests(`POST ${OPENINGS}`)).toHaveLength(1);
});

test("a viewer is told which role opens a window", async () => {
  await renderInApp(<Windows />, { role: "viewer" });
  await screen.findByText(/needs the operator role/);
  expect(screen.queryByRole("button", { name: "Open now" })).toBeNull();
});

test("a window names its chosen tables", async () => {
  const chosen_tables = [{ id: "1-2", database: "shop", schema: "public", name: "orders" }];
  const items = [{ ...nightly, selection: { tables: ["1-2"] }, chosen_tables }];
  fakeApi.on("GET /servers/{server_id}/windows", { items, total: 1 });
  await renderInApp(<Windows />);
  expect((await screen.findByRole("article", { name: "nightly" })).textContent).toContain(
    "It covers shop / public.orders",
  );
});

test("a report says what the job left undone, why it was skipped, and that a name matched nothing", async () => {
  const job = { id: "j1", server_id: "s1", state: "succeeded", step_counts: { succeeded: 3 }, reason: null };
  const shortfall = { detail: "40,000 dead rows could not be removed yet.", hint: "It was held back by pid 7." };
  const items = [
    { job: { ...job, effect: { summary: "It removed no dead rows.", shortfall } } },
    { job: { ...job, state: "skipped", step_counts: { skipped: 1 }, reason: { detail: "The deadline passed." } } },
    { job: null, selected_count: 0, selection_problem: { detail: "No table matches.", hint: null } },
  ].map((report, day) => ({ opens_at: `2026-01-0${day + 1}T02:00:00Z`, left_out_count: 0, ...report }));
  fakeApi.on(`GET ${OPENINGS}`, { items, total: 3 });
  await renderInApp(<Windows />);
  const reports = within(await screen.findByRole("list", { name: "Reports of nightly" })).getAllByRole("listitem");
  const [held, skipped, unmatched] = reports.map(({ textContent }) => textContent);
  expect(held).toMatch(/Fell short 3 succeeded. It removed no dead rows. 40,000 .* pid 7/);
  expect(skipped).toContain("The deadline passed.");
  expect(unmatched).toMatch(/Covers no table No table matches/);
});
