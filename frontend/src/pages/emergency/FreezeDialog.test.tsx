import { expect, test } from "vitest";
import { addsNoStatement } from "./FreezeDialog";

const plan = (...lines: string[]) => ({ sql: lines.join("\n") });

test("a list that has shrunk needs no new review, and one with another statement does", () => {
  const shown = plan("\\connect a", "VACUUM t;", "VACUUM u;", "\\connect b", "VACUUM v;");
  expect(addsNoStatement(shown, plan("\\connect a", "VACUUM u;"))).toBe(true);
  expect(addsNoStatement(shown, plan("\\connect a", "VACUUM t;", "VACUUM w;"))).toBe(false);
});

test("a table of the same name in another database is another statement", () => {
  const shown = plan("\\connect a", "VACUUM t;", "\\connect b", "VACUUM v;");
  expect(addsNoStatement(shown, plan("\\connect b", "VACUUM t;"))).toBe(false);
});
