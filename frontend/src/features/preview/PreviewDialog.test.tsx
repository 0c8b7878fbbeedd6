import { screen, waitFor } from "@testing-library/react";
import { useState } from "react";
import { expect, test, vi } from "vitest";
import { queryClient } from "@/api/client";
import { dialogButton, enabledButton, expectDisabledBecause, heldAnswer } from "@/testing/dialogs";
import { renderInApp } from "@/testing/render";
import { PreviewDialog } from "./PreviewDialog";

const sqlOnScreen = () => screen.getByLabelText("SQL to run").textContent;
const allActionsEnd = () => waitFor(() => expect(queryClient.isMutating()).toBe(0));

/** This dialog sets one value, which starts as 1. */
function SetValueDialog(props) {
  const [value, setValue] = useState("1");
  const [isOpen, setOpen] = useState(true);
  if (!isOpen) return null;
  return (
    <PreviewDialog
      {...props}
      title="Set it"
      label="Apply"
      request={{ value }}
      describe={({ confirmation }) => ({ warning: confirmation && { detail: "This cannot be undone." } })}
      onClose={() => setOpen(false)}
    >
      <input aria-label="Value" value={value} onChange={(event) => setValue(event.target.value)} />
    </PreviewDialog>
  );
}

async function open({ plan = {}, needs, ...options } = {}) {
  const loadPreview = vi.fn(async ({ value }) => ({ sql: `SET ${value}`, ...plan }));
  const apply = vi.fn(async () => {});
  const { user } = await renderInApp(<SetValueDialog {...{ needs, loadPreview, apply }} />, options);
  await screen.findByText(plan.sql === null ? "Set it" : "SET 1");
  return { user, loadPreview, apply };
}

test("an edit cannot be applied until its own preview is on screen", async () => {
  const { user, loadPreview, apply } = await open();
  const held = heldAnswer();
  loadPreview.mockImplementationOnce(held.answer);
  await user.type(screen.getByLabelText("Value"), "2{Enter}");
  await expectDisabledBecause("Waiting for the preview…");
  await waitFor(() => expect(loadPreview).toHaveBeenLastCalledWith({ value: "12" }));
  await user.keyboard("{Enter}");
  expect([sqlOnScreen(), dialogButton("Apply").disabled]).toEqual(["SET 1", true]);

  held.release({ sql: "SET 12" });
  await user.click(await enabledButton("Apply"));
  await allActionsEnd();
  expect(apply.mock.calls).toEqual([[{ value: "12" }, { sql: "SET 12" }, ""]]);
});

test("a late preview of an earlier edit is ignored", async () => {
  const { user, loadPreview } = await open();
  const late = heldAnswer();
  loadPreview.mockImplementationOnce(late.answer);
  await user.type(screen.getByLabelText("Value"), "2");
  await waitFor(() => expect(loadPreview).toHaveBeenCalledTimes(2));
  await user.type(screen.getByLabelText("Value"), "3");
  await screen.findByText("SET 123");
  late.release({ sql: "SET 12" });
  await enabledButton("Apply");
  expect(sqlOnScreen()).toBe("SET 123");
});

test.each([
  ["SQL", { sql: "SET 1, RESET other" }],
  ["old values", { sql: "SET 1", before: { value: "5" } }],
])("nothing is applied if the %s changed while the user read, until they apply again", async (_what, latest) => {
  const { user, loadPreview, apply } = await open();
  loadPreview.mockResolvedValue(latest);
  await user.click(await enabledButton("Apply"));
  await screen.findByText("The server has changed since the preview, so nothing was done.");
  expect(sqlOnScreen()).toBe(latest.sql);
  expect(apply).not.toHaveBeenCalled();

  await user.click(await enabledButton("Apply"));
  await allActionsEnd();
  expect(apply.mock.calls).toEqual([[{ value: "1" }, latest, ""]]);
});

test("an edit made after the click is not what gets applied", async () => {
  const { user, loadPreview, apply } = await open();
  const check = heldAnswer();
  loadPreview.mockImplementationOnce(check.answer);
  await user.click(await enabledButton("Apply"));
  await user.type(screen.getByLabelText("Value"), "2");
  check.release({ sql: "SET 1" });
  await allActionsEnd();
  expect(apply.mock.calls).toEqual([[{ value: "1" }, { sql: "SET 1" }, ""]]);
});

test("cancelling during the last check applies nothing", async () => {
  const { user, loadPreview, apply } = await open();
  const check = heldAnswer();
  loadPreview.mockImplementationOnce(check.answer);
  await user.click(await enabledButton("Apply"));
  await user.click(dialogButton("Cancel"));
  check.release({ sql: "SET 1" });
  await allActionsEnd();
  expect(apply).not.toHaveBeenCalled();
});

test("a failure after the dialog was closed is still reported", async () => {
  const { user, apply } = await open();
  const held = heldAnswer();
  apply.mockImplementation(() => held.answer().then((refusal) => Promise.reject(refusal)));
  await user.click(await enabledButton("Apply"));
  await waitFor(() => expect(apply).toHaveBeenCalled());
  await user.click(dialogButton("Cancel"));
  held.release({ detail: "The table is locked." });
  await screen.findByText("The table is locked.");
});

test("typed words confirm only the preview that they were typed for", async () => {
  const { user, loadPreview, apply } = await open({ plan: { confirmation: "yes", seen: "a" } });
  await user.type(screen.getByLabelText("Type yes to confirm"), "ye");
  await expectDisabledBecause("Type the confirmation first.");
  await user.keyboard("s");
  apply.mockRejectedValueOnce({ status: 409, detail: "The session has moved on." });
  loadPreview.mockResolvedValue({ sql: "SET 1", confirmation: "yes", seen: "b" });
  await user.click(await enabledButton("Apply"));

  await screen.findByText("The session has moved on.");
  await expectDisabledBecause("Type the confirmation first.");
  await user.type(screen.getByLabelText("Type yes to confirm"), "yes");
  await user.click(await enabledButton("Apply"));
  await allActionsEnd();
  expect(apply.mock.calls.map(([, { seen }, words]) => `${seen} ${words}`)).toEqual(["a yes", "b yes"]);
});

test("a failed preview hides the old SQL, and can be tried again", async () => {
  const { user, loadPreview } = await open();
  loadPreview.mockRejectedValueOnce(new TypeError("Failed to fetch"));
  await user.type(screen.getByLabelText("Value"), "2");
  await expectDisabledBecause("The preview failed.");
  expect(screen.queryByLabelText("SQL to run")).toBeNull();
  await user.click(dialogButton("Try again"));
  await enabledButton("Apply");
  expect(sqlOnScreen()).toBe("SET 12");
});

test.each([
  ["The role does not own it.", { plan: { obstacle: { detail: "The role does not own it." } } }],
  ["The server is read-only.", { server: { read_only: { detail: "The server is read-only." } } }],
  ["This needs the admin role.", { role: "operator", needs: "admin" }],
])("the SQL is shown but cannot be applied when: %s", async (reason, options) => {
  await open(options);
  screen.getByText(reason);
  await expectDisabledBecause("pgvac cannot do this, for the reason above.");
});

test("a preview with no SQL cannot be applied", async () => {
  await open({ plan: { sql: null } });
  await expectDisabledBecause("There is nothing to run.");
});
