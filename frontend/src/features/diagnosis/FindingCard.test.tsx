import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { renderInApp } from "@/testing/render";
import { FindingCard } from "./FindingCard";

const FINDING = {
  id: "new_rule-5-1",
  rule: "new_rule",
  severity: "warning",
  title: "Something is wrong",
  evidence: [],
  clearances: [],
  first_seen_at: "2026-01-01T00:00:00Z",
  table: { id: "5-1", schema: "public", name: "t" },
  screen: null,
};
const hrefOf = (name: string) => screen.queryByRole("link", { name })?.getAttribute("href");

test("a rule that the frontend does not know links to its table and to its section of the manual", async () => {
  await renderInApp(<FindingCard finding={FINDING} />);
  expect(hrefOf("See the table")).toBe("/servers/s1/tables/5-1");
  expect(hrefOf("About this finding")).toBe("/manual/findings#new_rule");
});

test.each([
  ["blockers", "See the blockers", "/servers/s1/blockers"],
  ["simulator", "Simulate the fix", "/servers/s1/tables/5-1?tab=simulator"],
  [null, "See the table", undefined],
])("on a table's page, a finding for the screen %s links only elsewhere", async (target, name, href) => {
  await renderInApp(<FindingCard finding={{ ...FINDING, screen: target }} shownOn="table" />);
  expect(hrefOf(name)).toBe(href);
});

test.each([
  ["viewer", "Snooze", "operator"],
  ["operator", "Review the fix", "admin"],
])("a %s is told which role the button %s needs", async (role, name, needed) => {
  const finding = { ...FINDING, settings: { autovacuum: "on" } };
  const { user } = await renderInApp(<FindingCard finding={finding} />, { role });
  await user.click(screen.getByRole("button", { name }));
  await screen.findByText(new RegExp(`needs the ${needed} role`));
  expect(screen.queryByRole("dialog")).toBeNull();
});

const affected = (number: number, database = "app") => ({
  table: { id: `5-${number}`, schema: "public", name: `t${number}` },
  database,
  detail: `It has ${number} dead rows.`,
  toast: false,
});

test("a cause's tables are listed three at a time, with a count of those that the finding leaves out", async () => {
  const tables = [1, 2, 3, 4].map((number) => affected(number, number === 2 ? "other" : "app"));
  const finding = { ...FINDING, database: "app", tables, table_count: 1200 };
  const { user } = await renderInApp(<FindingCard finding={finding} />);
  const rows = () => screen.getAllByRole("listitem").map((row) => row.textContent);
  expect(rows()).toEqual([
    "public.t1It has 1 dead rows.",
    "public.t2 in otherIt has 2 dead rows.",
    "public.t3It has 3 dead rows.",
  ]);
  expect(screen.queryByText(/In database app/)).toBeNull();
  await user.click(screen.getByRole("button", { name: "Show 1 more" }));
  expect(rows()).toHaveLength(4);
  screen.getByText("1,200 tables affected, of which these are the worst 4");
});

test("a finding with no known cause says what was checked and what would settle it", async () => {
  const unknown = { ruled_out: ["No lock is held."], missing_evidence: "The log would show it." };
  await renderInApp(<FindingCard finding={{ ...FINDING, ...unknown, tables: [affected(1)], table_count: 1 }} />);
  expect(screen.getByRole("list", { name: "Ruled out" }).textContent).toBe("No lock is held.");
  screen.getByText(/The log would show it\./);
  expect(screen.queryByRole("region", { name: "Affected tables" })).toBeNull();
});
