import { screen } from "@testing-library/react";
import { test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { PasswordDialog } from "./PasswordDialog";

test("a changed password is confirmed", async () => {
  fakeApi.on("PUT /session/password");
  const { user } = await renderInApp(<PasswordDialog onClose={() => {}} />);
  await user.type(screen.getByLabelText("Current password"), "old");
  await user.type(screen.getByLabelText("New password"), "long enough{Enter}");
  await screen.findByText("Your password was changed.");
});
