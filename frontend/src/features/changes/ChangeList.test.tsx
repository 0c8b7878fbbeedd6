import { screen, within } from "@testing-library/react";
import { expect, test } from "vitest";
import { dialogButton, enabledButton } from "@/testing/dialogs";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { ChangeList } from "./ChangeList";

const LIST = "GET /servers/{server_id}/changes";

const change = (fields: object) => ({
  id: "c1",
  kind: "settings",
  state: "applied",
  actor: "ada",
  created_at: "2026-01-01T00:00:00Z",
  summary: "Set maintenance_work_mem to 1GB",
  before: { maintenance_work_mem: null },
  after: { maintenance_work_mem: "1048576" },
  display_before: { maintenance_work_mem: null },
  display_after: { maintenance_work_mem: "1GB" },
  expiring_names: [],
  undoable: true,
  required_role: "admin",
  has_effect: false,
  ...fields,
});

const list = (filter = {}, page?: number) => <ChangeList filter={filter} page={page} onPage={() => {}} />;

test("the list and the details show a value as a DBA writes it", async () => {
  fakeApi.on(LIST, { items: [change({})], total: 1 });
  const { user } = await renderInApp(list());
  await screen.findByText("1GB");
  await user.click(screen.getByRole("button", { name: "Details" }));
  within(screen.getByRole("dialog")).getByText("1GB");
  expect(document.body.textContent).not.toContain("1048576");
});

test("Undo is offered only where the API allows it, and names the role that it needs", async () => {
  const rows = [change({}), change({ id: "c2", undoable: false }), change({ id: "c3", required_role: "operator" })];
  fakeApi.on(LIST, { items: rows, total: 3 });
  const { user } = await renderInApp(list(), { role: "operator" });
  const buttons = await screen.findAllByRole("button", { name: "Undo" });
  expect(buttons.map((button) => button.getAttribute("aria-disabled"))).toEqual(["true", "false"]);
  await user.hover(buttons[0]);
  await screen.findByText(/needs the admin role/);
});

test("a partitioned table lists the changes to its partitions, by name", async () => {
  const partition = { kind: "reloptions", database: "shop", table: { id: "1-3", schema: "public", name: "pay_asia" } };
  fakeApi.on(LIST, ({ url }) => {
    const items = url.searchParams.get("with_partitions") === "true" ? [change(partition)] : [];
    return { items, total: items.length };
  });
  await renderInApp(list({ table_id: "1-2" }));
  await screen.findByRole("link", { name: "shop / public.pay_asia" });
});

test("a page past the last does not say that nothing was changed", async () => {
  fakeApi.on(LIST, { items: [], total: 3 });
  await renderInApp(list({}, 99));
  await screen.findByText("There is no page 99");
  expect(screen.queryByText(/Nothing has been changed/)).toBeNull();
});

test("the details stop offering Keep once the change has been kept", async () => {
  const temporary = { expires_at: "2030-01-01T00:00:00Z", expiring_names: ["maintenance_work_mem"] };
  fakeApi.on(LIST, { items: [change(temporary)], total: 1 });
  fakeApi.on("DELETE /changes/{change_id}/expiry", () => {
    fakeApi.on(LIST, { items: [change({})], total: 1 });
    return change({});
  });
  const { user } = await renderInApp(list());
  await user.click(await screen.findByRole("button", { name: "Details" }));
  await user.click(screen.getByRole("button", { name: "Keep" }));
  await screen.findByText("The change is now permanent.");
  await expect.poll(() => screen.queryByRole("button", { name: "Keep" })).toBeNull();
});

test("Undo in the details replaces them with its own dialog", async () => {
  const temporary = change({ expires_at: "2030-01-01T00:00:00Z", expiring_names: ["maintenance_work_mem"] });
  const sql = "ALTER SYSTEM RESET maintenance_work_mem;";
  fakeApi.on(LIST, { items: [temporary], total: 1 });
  fakeApi.on("POST /changes/{change_id}/undo/preview", { sql, display_before: {}, display_after: {}, autovacuums: [] });
  fakeApi.on("POST /changes/{change_id}/undo", { note: null });
  const { user } = await renderInApp(list());
  await user.click(await screen.findByRole("button", { name: "Details" }));
  await user.click(dialogButton("Undo"));
  await screen.findByText(sql);
  expect(screen.getAllByRole("dialog")).toEqual([screen.getByRole("dialog", { name: "Undo the change" })]);

  await user.click(await enabledButton("Undo"));
  await expect.poll(() => screen.queryByRole("dialog")).toBeNull();
  const paths = fakeApi.requests("POST /changes/{change_id}/undo").map(({ url }) => url.pathname);
  expect(paths).toEqual(["/api/v1/changes/c1/undo"]);
});

test("an undo says how long it waits for its lock, also when it may cancel autovacuum", async () => {
  const table = { id: "1-2", schema: "public", name: "orders" };
  const autovacuums = [{ pid: 7, table: "public.orders", started_at: "2026-01-01T00:00:00Z", yields: true }];
  fakeApi.on(LIST, { items: [change({ kind: "reloptions", table })], total: 1 });
  fakeApi.on("POST /changes/{change_id}/undo/preview", ({ body }) => ({
    sql: "ALTER TABLE orders RESET (fillfactor);",
    display_before: {},
    display_after: {},
    autovacuums,
    lock: "SHARE UPDATE EXCLUSIVE",
    lock_timeout_ms: body.cancel_autovacuum ? 900 : 500,
  }));
  const { user } = await renderInApp(list());
  await user.click(await screen.findByRole("button", { name: "Undo" }));
  await screen.findByText(/after waiting 500 ms/);
  await user.click(screen.getByRole("checkbox"));
  await screen.findByText(/after waiting 900 ms/);
});
