import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { http } from "@/api/client";
import { useServer } from "@/features/servers/useServer";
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
