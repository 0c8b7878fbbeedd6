import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { enabledButton } from "@/testing/dialogs";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { AlertsPage } from "./AlertsPage";

const error = { detail: "hooks.test answered with status 500.", hint: "Check the route's receiver." };
const ALERT = {
  id: "a",
  title: "pgvac cannot monitor the server",
  server_name: "shop",
  severity: "critical",
  details: [],
  path: "/alerts",
  started_at: "2027-01-01T00:00:00Z",
  routes: [
    { route_id: "r", route_name: "On call", state: "pending", attempts: 3, error },
    { route_id: "old", route_name: "hook (removed)", state: "sent", attempts: 1, error: null },
  ],
};
const ROUTE = {
  id: "r",
  name: "On call",
  kind: "webhook",
  to: "hooks.test",
  rules: ["wraparound"],
  other_rules: "none",
  server_ids: [],
};

async function show(role: "admin" | "viewer") {
  fakeApi.on("GET /alerts", ({ url }) => {
    const items = url.searchParams.get("firing") === "true" ? [ALERT] : [];
    return { items, total: items.length, route_count: 1 };
  });
  fakeApi.on("GET /alerts/silences", { items: [], total: 0 });
  const failure = { undelivered: 2, retrying: true, since: ALERT.started_at, error };
  fakeApi.on("GET /alerts/routes", { items: [{ ...ROUTE, failure }], total: 1 });
  return renderInApp(<AlertsPage />, { role, route: "/alerts" });
}

test("a failing route says so on its own row and on the alert", async () => {
  await show("admin");
  const route = await screen.findByRole("article", { name: "On call" });
  expect(route.textContent).toMatch(/2 messages have not been delivered.*still trying.*status 500/);
  const alert = await screen.findByRole("article", { name: ALERT.title });
  expect(alert.textContent).toMatch(/sent to hook \(removed\).*still trying On call after 3 attempts/);
});

test("a new route takes the default rules, and whatever else is critical", async () => {
  const items = [
    { id: "wraparound", default: true },
    { id: "autovacuum_off", default: false },
  ];
  fakeApi.on("GET /alerts/rules", { items, total: 2 });
  fakeApi.on("POST /alerts/routes", ROUTE);
  const { user } = await show("admin");
  await user.click(await screen.findByRole("button", { name: "Add a route" }));
  await user.type(await screen.findByLabelText("Name"), "c");
  await user.type(screen.getByLabelText(/URL/), "http://h");
  await user.click(await enabledButton("Save"));
  expect(fakeApi.requests("POST /alerts/routes")[0]?.body).toMatchObject({
    rules: ["wraparound"],
    other_rules: "critical",
  });
});

test("a viewer is told which roles silences and routes need", async () => {
  const { user } = await show("viewer");
  await screen.findByText(/needs the admin role/);
  await user.hover(await screen.findByRole("button", { name: "Silence" }));
  await screen.findByText(/needs the operator role/);
});
