import { expect, test } from "vitest";
import { laneNote } from "./lanePids";

const at = (seconds) => new Date(Date.UTC(2026, 0, 1, 0, 0, seconds)).toISOString();
const span = (pid, from, to) => ({ pid, started_at: at(from), ended_at: at(to) });
const spans = [span(11, 1, 2), span(11, 3, 4), span(22, 6, 9)];
const ended = { started_at: at(0), ended_at: at(10) };

test("a replay names the process that had the lane at that moment, if any", () => {
  const notes = [0.5, 1.5, 2.5, 5, 7, 9.5].map((moment) => laneNote(ended, { pid: null, spans }, moment));
  expect(notes).toEqual(["", "11", "11", "", "22", ""]);
});

test("an ended lane has a pid only if one process did all of its work", () => {
  expect(laneNote(ended, { pid: null, spans })).toBe("2 pids");
  expect(laneNote(ended, { pid: null, spans: spans.slice(0, 2) })).toBe("11");
  expect(laneNote({ ...ended, ended_at: null }, { pid: 22, spans })).toBe("22");
});
