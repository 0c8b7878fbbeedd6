import { screen } from "@testing-library/react";
import { beforeEach, expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { SettingsPage } from "./SettingsPage";

const vera = { id: "u2", name: "vera", role: "viewer", created_at: "2027-01-01T00:00:00Z" };

beforeEach(() => {
  fakeApi.on("GET /tokens", { items: [], total: 0 });
  fakeApi.on("GET /users", { items: [vera], total: 1 });
});

test("a double click creates one token, and a click outside leaves it on the screen", async () => {
  fakeApi.on("POST /tokens", { secret: "pgvac_secret" });
  const { user } = await renderInApp(<SettingsPage />, { route: "/settings" });
  await user.click(screen.getByRole("button", { name: "Create a token" }));
  await user.type(screen.getByRole("textbox", { name: "Name" }), "ci");
  await user.selectOptions(screen.getByLabelText("Expires"), "Never");
  await user.dblClick(screen.getByRole("button", { name: "Create" }));
  await screen.findByText("pgvac_secret");
  await user.click(document.querySelector(".mantine-Modal-overlay"));
  screen.getByText("pgvac_secret");
  expect(fakeApi.requests("POST /tokens").map(({ body }) => body)).toEqual([
    { name: "ci", role: "viewer", expires_in_days: null },
  ]);
});

test("setting a user's password says what that did", async () => {
  fakeApi.on("PATCH /users/{user_id}", vera);
  const { user } = await renderInApp(<SettingsPage />, { route: "/settings" });
  await user.click(await screen.findByRole("button", { name: "Edit" }));
  await user.type(screen.getByLabelText("New password (optional)"), "a long password");
  await user.click(screen.getByRole("button", { name: "Save" }));
  expect(await screen.findByText("vera has a new password, and is signed out everywhere.")).toBeTruthy();
});

test("an operator is told that managing users needs an admin", async () => {
  await renderInApp(<SettingsPage />, { route: "/settings", role: "operator" });
  screen.getByText(/Managing users needs the admin role/);
  expect(fakeApi.requests("GET /users")).toEqual([]);
});
