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
