import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { EmergencyPage } from "./EmergencyPage";

const COMFORT = [/There is no emergency/, /Nothing holds it back/, /^Clear$/, /^Not needed$/];

async function comfortShown(fields: object): Promise<boolean[]> {
  fakeApi.on("GET /servers/{server_id}/emergency", { needs_freezing: false, holders: [], databases: [], ...fields });
  await renderInApp(<EmergencyPage />);
  await screen.findByText("2. Freeze the oldest relations");
  return COMFORT.map((text) => screen.queryByText(text) !== null);
}

test("a server that is read in full and is young has no emergency", async () => {
  expect(await comfortShown({})).toEqual([true, true, true, true]);
});

test("a server that cannot be read gets no comfort", async () => {
  const incomplete = { detail: "This server has stopped answering.", hint: null };
  expect(await comfortShown({ outdated: true, incomplete })).toEqual([false, false, false, false]);
  screen.getByText(incomplete.detail);
});

test("a role that cannot see other sessions knows the ages, but not the holders", async () => {
  const incomplete = { detail: "Other sessions are hidden.", hint: null };
  expect(await comfortShown({ incomplete })).toEqual([true, false, false, true]);
});
