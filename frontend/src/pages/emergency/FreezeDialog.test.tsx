import { expect, test } from "vitest";
import { addsNoRelation } from "./FreezeDialog";

const plan = (...ids: string[]) => ({ relation_ids: ids });

test("a list that has shrunk needs no new review, and one with another relation does", () => {
  const shown = plan("1-10", "1-11", "2-12");
  expect(addsNoRelation(shown, plan("1-11"))).toBe(true);
  expect(addsNoRelation(shown, plan("1-10", "2-10"))).toBe(false);
});
