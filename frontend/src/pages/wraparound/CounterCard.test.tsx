import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { renderInApp } from "@/testing/render";
import { CounterCard } from "./CounterCard";

const statusWith = (state: string, shortOfTime: boolean) => ({
  counter: "xid",
  used: 2_140_016_789,
  database: "shop",
  state,
  rate: { per_second: 44, measured_seconds: 3600 },
  milestones: [{ name: "stop", limit: 2_144_483_647, seconds: 564 * 86_400 }],
  risk: { fraction_used: 0.99, short_of_time: shortOfTime },
});

test.each([
  ["routine", false, "Healthy"],
  ["routine", true, "Short of time"],
  ["stopped", true, "Run out"],
])("the state %s, with short_of_time %s, is labelled %s", async (state, shortOfTime, label) => {
  await renderInApp(<CounterCard status={statusWith(state, shortOfTime)} />);
  expect(screen.queryByText(label)).not.toBeNull();
});

test("a time to a limit comes with the assumption behind it", async () => {
  await renderInApp(<CounterCard status={statusWith("routine", false)} />);
  expect(document.body.textContent).toMatch(/if nothing were frozen.*Writes fail.*564 days/);
});
