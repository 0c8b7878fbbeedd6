import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { enabledButton } from "@/testing/dialogs";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { SpeedDialog } from "./SpeedDialog";

const SET_COST = "PUT /servers/{server_id}/vacuums/{run_id}/cost";
const run = { id: "r1", schema: "public", table: "orders", cost: { delay_ms: 2, limit: 200, source: "override" } };

test.each([
  ["", { delay_ms: null, limit: null }, /follows its cost settings again\.$/],
  ["500us", { delay_ms: 0.5, limit: null }, /now runs with cost delay 0\.5 ms\.$/],
])("the message says what a delay of '%s' and an empty limit did", async (delay, body, message) => {
  fakeApi.on("POST /servers/{server_id}/vacuums/{run_id}/cost/preview", { sql: "SELECT 1", database: "shop" });
  fakeApi.on(SET_COST, {});
  const { user } = await renderInApp(<SpeedDialog run={run} faster onClose={() => {}} />);
  await user.click(await screen.findByLabelText("Other values"));
  await user.clear(screen.getByLabelText("vacuum_cost_limit"));
  await user.clear(screen.getByLabelText("vacuum_cost_delay (ms)"));
  if (delay) await user.keyboard(delay);
  await user.click(await enabledButton("Apply"));
  await screen.findByText(message);
  expect(fakeApi.requests(SET_COST).map((request) => request.body)).toEqual([body]);
});

test.each([
  [3.57, "It should go about 3.6 times as fast."],
  [1.05, "Its speed should hardly change."],
  [0.4, "The rest should take about 2.5 times as long."],
])("a predicted speedup of %s is put in words", async (speedup, words) => {
  fakeApi.on("POST /servers/{server_id}/vacuums/{run_id}/cost/preview", { sql: "SELECT 1", database: "shop", speedup });
  await renderInApp(<SpeedDialog run={run} faster onClose={() => {}} />);
  await screen.findByText(words);
});
