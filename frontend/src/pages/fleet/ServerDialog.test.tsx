import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { dialogButton } from "@/testing/dialogs";
import { fakeApi, problem } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { ServerDialog } from "./ServerDialog";

test("Add server anyway adds one server on a double click, and needs a check of the string as it stands", async () => {
  fakeApi.on("POST /servers/check", problem(502, "The server did not answer."));
  fakeApi.on("POST /servers", { id: "s2" });
  const { user } = await renderInApp(<ServerDialog onClose={() => {}} />);
  await user.type(screen.getByLabelText("Connection string"), "host=a{Enter}");
  await user.dblClick(await screen.findByRole("button", { name: "Add server anyway" }));
  await user.type(screen.getByLabelText("Connection string"), "b");
  expect(fakeApi.requests("POST /servers").map(({ body }) => body.dsn)).toEqual(["host=a"]);
  expect(screen.queryByRole("button", { name: "Add server anyway" })).toBeNull();
  dialogButton("Check connection");
});
