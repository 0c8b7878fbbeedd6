import { fireEvent, screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi, problem } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { Queue } from "./Queue";

const route = "/servers/$serverId/jobs";
const queuedJob = {
  id: "j1",
  server_id: "s1",
  command_name: "VACUUM FULL",
  state: "queued",
  priority: 0,
  created_at: "2026-01-01T00:00:00Z",
  started_at: null,
  step_count: 1,
  steps: [{ database: "app", table: { schema: "public", name: "orders" } }],
};

test("a page past the last does not say that there are no jobs", async () => {
  fakeApi.on("GET /servers/{server_id}/jobs", { items: [], total: 3 });
  await renderInApp(<Queue limit={2} />, { route, url: "/servers/s1/jobs?page=99" });
  await screen.findByText("There is no page 99");
  expect(screen.queryByText("No jobs yet")).toBeNull();
});

test("a viewer of an empty queue learns that it is empty, and which role sets its limit", async () => {
  fakeApi.on("GET /servers/{server_id}/jobs", { items: [], total: 0 });
  await renderInApp(<Queue limit={2} />, { route, role: "viewer" });
  await screen.findByText("No jobs yet");
  screen.getByText(/needs the admin role/);
});

test("Move ahead acts once on a double click, and a refusal is shown", async () => {
  fakeApi.on("GET /servers/{server_id}/jobs", { items: [queuedJob], total: 1 });
  fakeApi.on("PATCH /jobs/{job_id}", problem(409, "The job has started."));
  const { user } = await renderInApp(<Queue limit={2} />, { route });
  await screen.findByText("VACUUM FULL public.orders");
  await user.dblClick(screen.getByRole("button", { name: "Move ahead" }));
  await screen.findByText("The job has started.");
  expect(fakeApi.requests("PATCH /jobs/{job_id}")).toHaveLength(1);
});

test("Move ahead acts once on two clicks that come before its request is seen to be pending", async () => {
  fakeApi.on("GET /servers/{server_id}/jobs", { items: [queuedJob], total: 1 });
  fakeApi.on("PATCH /jobs/{job_id}", problem(409, "The job has started."));
  await renderInApp(<Queue limit={2} />, { route });
  const button = await screen.findByRole("button", { name: "Move ahead" });
  fireEvent.click(button);
  fireEvent.click(button);
  await screen.findAllByText("The job has started.");
  expect(fakeApi.requests("PATCH /jobs/{job_id}")).toHaveLength(1);
});
