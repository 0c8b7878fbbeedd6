import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { enabledButton } from "@/testing/dialogs";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { TuningPage } from "./TuningPage";

const PLAN = "/servers/{server_id}/tuning-plan";

const step = (id: string, disruption: string) => ({ id, title: id, disruption, display_before: {}, display_after: {} });

function showPlan(fields: object) {
  const plan = { summary: "No setting limits it.", evidence: [], figures: [], notes: [], steps: [], ...fields };
  fakeApi.on(`GET ${PLAN}`, plan);
  fakeApi.on(`GET ${PLAN}/applications`, { items: [], total: 0 });
  return renderInApp(<TuningPage />);
}

test("a step that needs a restart is left out until it is ticked, and the preview on screen is what is applied", async () => {
  const preview = { seen: "p1", sql: "ALTER SYSTEM", tables: [], figures: [], autovacuums: [] };
  fakeApi.on(`POST ${PLAN}/applications/preview`, preview);
  fakeApi.on(`POST ${PLAN}/applications`, { items: [] });
  const { user } = await showPlan({ steps: [step("cost_budget", "reload"), step("workers", "restart")] });
  expect((await screen.findByLabelText<HTMLInputElement>("2. workers")).checked).toBe(false);

  await user.click(screen.getByRole("button", { name: "Review and apply" }));
  await user.click(await enabledButton("Apply"));
  await screen.findByText("The plan was applied.");
  expect(fakeApi.requests(`POST ${PLAN}/applications/preview`).map(({ body }) => body.steps)).toEqual([
    ["cost_budget"],
  ]);
  expect(fakeApi.requests(`POST ${PLAN}/applications`).map(({ body }) => body.seen)).toEqual(["p1"]);
});

test("a plan of a server that cannot be read is only the last known state", async () => {
  await showPlan({ outdated: { detail: "This server has stopped answering.", hint: null } });
  await screen.findByText("This is the last known state. No setting limits it.");
  screen.getByText("This server has stopped answering.");
});
