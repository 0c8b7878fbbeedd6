import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { ServerSettings } from "./ServerSettings";

const MEMORY = {
  name: "maintenance_work_mem",
  group: "memory",
  kind: "integer",
  description: "",
  minimum: 1024,
  maximum: 2 ** 31 - 1,
  unit: "kB",
  value: 1048576,
  display_value: "1GB",
  altered: "1048576",
  display_altered: "1GB",
  database_values: {},
};
const LIMIT = { ...MEMORY, name: "vacuum_cost_limit", minimum: 1, maximum: 10_000, unit: null, value: 200 };

async function renderSettings(expiring: object[] = []) {
  const items = [MEMORY, { ...LIMIT, altered: null, display_altered: null, display_value: "200" }];
  fakeApi.on("GET /servers/{server_id}/settings", { items, total: 2 });
  fakeApi.on("GET /servers/{server_id}/changes", { items: expiring, total: expiring.length });
  return renderInApp(<ServerSettings />);
}

test("1GB comes back as 1GB, in force and in its field", async () => {
  await renderSettings();
  expect((await screen.findByRole<HTMLInputElement>("textbox", { name: MEMORY.name })).value).toBe("1GB");
  screen.getByText("1GB");
});

test.each([
  [MEMORY.name, "2GB", null],
  [MEMORY.name, "1024", null],
  [MEMORY.name, "1023", "Enter a whole number from 1,024 to 2,147,483,647 kB, or add a unit."],
  [LIMIT.name, "10000", null],
  [LIMIT.name, "10001", "Enter a whole number from 1 to 10,000."],
  [LIMIT.name, "1.5", "Enter a whole number from 1 to 10,000."],
  [LIMIT.name, "5ms", "Enter a whole number from 1 to 10,000, with no unit, % or commas."],
  [LIMIT.name, "010", "Remove the leading 0, which PostgreSQL reads as octal."],
])("%s = %s can be reviewed unless its field shows an error", async (name, text, error) => {
  const { user } = await renderSettings();
  await user.clear(await screen.findByRole("textbox", { name }));
  await user.paste(text);
  expect(screen.getByRole<HTMLButtonElement>("button", { name: "Review" }).disabled).toBe(error !== null);
  screen.getByText(error ?? "1 change not applied yet");
});

test("Enter opens the review from a field, but not from inside a temporary value's Undo dialog", async () => {
  const preview = { sql: "RESET", display_before: {}, display_after: {} };
  const autovacuums = [{ table: "orders", pid: 7, started_at: "2026-01-01T00:00:00Z", yields: true }];
  fakeApi.on("POST /changes/{change_id}/undo/preview", { ...preview, autovacuums });
  const temporary = { id: "c1", expires_at: "2030-01-01T00:00:00Z", expiring_names: [MEMORY.name], display_before: {} };
  const { user } = await renderSettings([temporary]);
  const field = await screen.findByRole("textbox", { name: LIMIT.name });
  await user.type(field, "500");
  await user.click(await screen.findByRole("button", { name: `Undo the change to ${MEMORY.name}` }));
  await user.type(await screen.findByLabelText("Cancel the autovacuum"), "{Enter}");
  expect(screen.queryByText("Review the change")).toBeNull();

  await user.click(screen.getByRole("button", { name: "Close" }));
  await user.type(field, "{Enter}");
  screen.getByRole("dialog", { name: "Review the change" });
});
