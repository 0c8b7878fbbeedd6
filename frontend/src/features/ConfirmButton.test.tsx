import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { http } from "@/api/client";
import { useServer } from "@/features/servers/useServer";
import { dialogButton, heldAnswer } from "@/testing/dialogs";
import { fakeApi, problem } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { ConfirmButton } from "./ConfirmButton";

function CancelJob() {
  const cancel = async () => {
    const { error } = await http.POST("/api/v1/jobs/{job_id}/cancel", { params: { path: { job_id: "j1" } } });
    if (error) throw error;
  };
  return (
    <ConfirmButton label="Cancel job" title={`Cancel the job on ${useServer().name}`} act={cancel}>
      The job stops.
    </ConfirmButton>
  );
}

test("a refusal is shown in the dialog, which stays open", async () => {
  fakeApi.on("POST /jobs/{job_id}/cancel", problem(409, "The job has ended."));
  const { user } = await renderInApp(<CancelJob />);
  await user.click(screen.getByRole("button", { name: "Cancel job" }));
  await screen.findByText("Cancel the job on shop");
  await user.click(screen.getAllByRole("button", { name: "Cancel job" })[1]);
  await screen.findByText("The job has ended.");
  expect(fakeApi.requests("POST /jobs/{job_id}/cancel")).toHaveLength(1);
});

async function confirmCloseAndReopen() {
  const held = heldAnswer();
  fakeApi.on("POST /jobs/{job_id}/cancel", held.answer);
  const { user } = await renderInApp(<CancelJob />);
  await user.click(screen.getByRole("button", { name: "Cancel job" }));
  await user.click(dialogButton("Cancel job"));
  await user.click(dialogButton("Close"));
  await user.click(screen.getByRole("button", { name: "Cancel job" }));
  return { user, held };
}

test("a dialog that is reopened during its request cannot send it again, and closes when that succeeds", async () => {
  const { user, held } = await confirmCloseAndReopen();
  await user.click(dialogButton("Cancel job"));
  held.release({});
  await expect.poll(() => screen.queryByRole("dialog")).toBeNull();
  expect(fakeApi.requests("POST /jobs/{job_id}/cancel")).toHaveLength(1);
  expect(screen.queryByText(/Nothing was done/)).toBeNull();
});

test("if that request fails, the failure is reported and the dialog can act again", async () => {
  const { held } = await confirmCloseAndReopen();
  held.release(problem(503, "The server is down."));
  await screen.findByText("The server is down.");
  await expect.poll(() => dialogButton("Cancel job").disabled).toBe(false);
});
