import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { renderInApp } from "@/testing/render";
import { Fix } from "./Fix";

test("a viewer's button opens nothing, and names the role that it needs", async () => {
  const finding = { clearances: [{ action: "terminate", pid: 7 }] };
  const { user } = await renderInApp(<Fix finding={finding} />, { role: "viewer" });
  await user.click(screen.getByRole("button", { name: "End the session" }));
  await screen.findByText(/This needs the operator role\./);
  expect(screen.queryByRole("dialog")).toBeNull();
});

test("dropping a slot is said to need an admin", async () => {
  const finding = { clearances: [{ action: "drop_slot", name: "old" }] };
  const { user } = await renderInApp(<Fix finding={finding} />, { role: "viewer" });
  await user.click(screen.getByRole("button", { name: "Drop the slot" }));
  await screen.findByText(/This needs the admin role\./);
});
