import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { OverviewPage } from "./OverviewPage";

const DAY_S = 86_400;
const HIDDEN = { detail: "Something is hidden.", hint: null };

async function renderOverview({ risk = {}, incomplete = null, state = "up" } = {}) {
  const outdated = state !== "up";
  const xids = { counter: "xid", risk: { fraction_used: 0.09, left_seconds: 564 * DAY_S, at_risk: false, ...risk } };
  fakeApi.on("GET /servers/{server_id}/findings", { items: [], total: 0, incomplete });
  fakeApi.on("GET /servers/{server_id}/overdue", { items: [], total: 0, busy_slots: 1, slots: 3, outdated });
  fakeApi.on("GET /servers/{server_id}/wraparound", { runways: [xids], most_urgent: "xid", outdated });
  fakeApi.on("GET /servers/{server_id}/horizon", { databases: [{ since: null, xid_age: 0 }] });
  await renderInApp(<OverviewPage />, { route: "/servers/$serverId/overview", server: { state, running_count: 0 } });
}

test("a healthy server shows no countdown to wraparound", async () => {
  await renderOverview();
  await screen.findByText("Vacuum is keeping up.");
  await screen.findByText("9% of the limit");
  expect(screen.queryByText(/564 days/)).toBeNull();
});

test("a server at risk shows its time to wraparound", async () => {
  await renderOverview({ risk: { at_risk: true, left_seconds: 5 * DAY_S } });
  await screen.findByText("Time to wraparound");
  await screen.findByText("5 days");
});

test("vacuum is not said to keep up while something is hidden", async () => {
  await renderOverview({ incomplete: HIDDEN });
  await screen.findByText(HIDDEN.detail);
  expect(screen.queryByText(/keeping up/)).toBeNull();
});

test("a server that is down shows neither old figures as current nor its error a second time", async () => {
  await renderOverview({ state: "down", incomplete: HIDDEN });
  await screen.findByText(/cannot tell whether vacuum is keeping up/);
  await screen.findByText("9% of the limit");
  for (const text of [HIDDEN.detail, "1 of 3", "not held back", /No table is waiting/]) {
    expect(screen.queryByText(text)).toBeNull();
  }
});
