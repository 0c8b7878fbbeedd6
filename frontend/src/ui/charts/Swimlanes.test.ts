import { expect, test } from "vitest";
import { fitLabel } from "./Swimlanes";

test("a bar takes the first label that fits, and shortens the last one in its middle", () => {
  expect(fitLabel(["scanning heap", "scan"], 200, [])).toBe("scanning heap");
  expect(fitLabel(["scanning heap", "scan"], 50, [])).toBe("scan");
  expect(fitLabel(["events_created_at_idx1"], 80, [])).toBe("even…_idx1");
  expect(fitLabel(["events_created_at_idx1"], 30, [])).toBe("");
});

test("a bar too narrow for eight characters of its label leaves it to the tooltip", () => {
  expect(fitLabel(["events_created_at_idx1"], 72, [])).toBe("even…idx1");
  expect(fitLabel(["events_created_at_idx1"], 71, [])).toBe("");
  expect(fitLabel(["orders_status_last", "…status_last"], 50, [])).toBe("");
});

test("a label that has already lost its start is not cut in a second place", () => {
  expect(fitLabel(["orders_status_last", "…status_last"], 80, [])).toBe("…atus_last");
});

test("a shortened label that could stand for another bar is left to the tooltip", () => {
  const names = ["events_created_at_idx", "events_updated_at_idx", "events_payload_gin"];
  expect(fitLabel(["events_created_at_idx"], 80, names)).toBe("");
  expect(fitLabel(["events_created_at_idx"], 125, names)).toBe("events_c…d_at_idx");
  expect(fitLabel(["events_payload_gin"], 80, names)).toBe("even…d_gin");
  expect(fitLabel(["events_created_at_idx", "…created_at_idx"], 86, names)).toBe("");
  expect(fitLabel(["events_created_at_idx", "…created_at_idx"], 99, names)).toBe("…eated_at_idx");
});
