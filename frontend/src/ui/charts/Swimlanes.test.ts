import { expect, test } from "vitest";
import { fitLabel } from "./Swimlanes";

test("a bar takes the first label that fits, and shortens the last one in its middle", () => {
  expect(fitLabel(["scanning heap", "scan"], 200)).toBe("scanning heap");
  expect(fitLabel(["scanning heap", "scan"], 50)).toBe("scan");
  expect(fitLabel(["events_created_at_idx1"], 80)).toBe("even…_idx1");
  expect(fitLabel(["events_created_at_idx1"], 30)).toBe("");
});
