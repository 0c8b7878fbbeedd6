import { screen } from "@testing-library/react";
import { expect, test, vi } from "vitest";
import { uploadLog } from "@/api/upload";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { RunsPage } from "./RunsPage";

vi.mock("@/api/upload");
vi.mock("@/ui/charts/TimeSeries", () => ({ TimeSeries: ({ title }) => title }));

const NAME = "customer_subscription_events_2026_01";
const RUN = {
  id: "r1",
  kind: "vacuum",
  schema: "public",
  table: NAME,
  observed_at: "2026-01-01T00:01:00Z",
  outcome: "succeeded",
};

async function show(items, options = {}) {
  const slices = { seconds: 60, automatic: [1], manual: [0], unfinished: [0], mean_slots: [1], most_slots: [2] };
  const period = { since: "2026-01-01T00:00:00Z", until: "2026-01-01T00:01:00Z" };
  fakeApi.on("GET /servers/{server_id}/timeline", { ...period, slices, max_slots: 3, blackouts: [] });
  fakeApi.on("GET /servers/{server_id}/runs", { items, total: 1, gaps: [] });
  return renderInApp(<RunsPage />, { route: "/servers/$serverId/runs", ...options });
}

test("autovacuum workers are not called slots", async () => {
  await show([RUN]);
  await screen.findByText(/Up to 2 autovacuum workers ran at once, and the limit is now 3/);
  expect(document.body.textContent).not.toMatch(/slot/i);
});

test("a long table name is not cut", async () => {
  await show([RUN]);
  expect((await screen.findByText(`public.${NAME}`)).closest("[data-truncate]")).toBeNull();
});

test("a page past the last does not say that there are no runs", async () => {
  await show([], { url: "/servers/s1/runs?page=99" });
  await screen.findByText("There is no page 99");
  expect(screen.queryByText("No vacuum has ended yet")).toBeNull();
});

test("a viewer is told which role imports logs", async () => {
  const { user } = await show([RUN], { role: "viewer" });
  await user.hover(screen.getByRole("button", { name: "Import logs" }));
  expect(await screen.findByText(/needs the operator role/)).toBeTruthy();
});

test("a wrong time zone is explained at its field, and no further file is sent", async () => {
  const errors = [{ path: ["time_zone"], message: "That is not a time zone." }];
  vi.mocked(uploadLog).mockRejectedValue({ detail: "It is wrong.", errors });
  fakeApi.on("GET /servers/{server_id}/log-imports", { items: [], total: 0, encoding: "UTF8" });
  const { user } = await show([RUN]);
  await user.click(screen.getByRole("button", { name: "Import logs" }));
  await user.type(await screen.findByLabelText("Time zone"), "Mars");
  await user.upload(document.querySelector("input[type=file]"), [new File(["a"], "a.log"), new File(["b"], "b.log")]);
  await user.click(screen.getByRole("button", { name: "Import" }));
  await screen.findByRole("textbox", { description: "That is not a time zone." });
  expect(uploadLog).toHaveBeenCalledOnce();
});
