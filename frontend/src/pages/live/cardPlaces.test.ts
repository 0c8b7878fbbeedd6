import { expect, test } from "vitest";
import { assignPlaces } from "./cardPlaces";

const run = (id) => ({ id, started_at: "2026-01-01T00:00:00Z", observed_at: "2026-01-01T00:01:00Z", ended_at: null });
const play = (...frames) => frames.reduce((places, [nowMs, ids]) => assignPlaces(places, [...ids].map(run), nowMs), []);
const shown = (places) => places.map(({ run }) => (run.ended_at ? `(${run.id})` : run.id)).join("");

test("a card keeps its place when the one above it ends", () => {
  expect(shown(play([0, "ab"], [1000, "b"], [15_000, "b"]))).toBe("(a)b");
});

test("a new run takes an ended one's place, once that has been visible for a moment", () => {
  expect(shown(play([0, "ab"], [1000, "b"], [2000, "bc"]))).toBe("(a)bc");
  expect(shown(play([0, "ab"], [1000, "b"], [5000, "bc"]))).toBe("cb");
});

test("an ended run's card is removed after a while", () => {
  expect(shown(play([0, "ab"], [1000, "a"], [8000, "a"]))).toBe("a");
  expect(shown(play([0, "ab"], [1000, "b"], [22_000, "b"]))).toBe("b");
  expect(play([0, "a"], [1000, ""], [8000, ""])).toEqual([]);
});
