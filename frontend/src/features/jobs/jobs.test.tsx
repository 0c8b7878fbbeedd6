import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { dialogButton } from "@/testing/dialogs";
import { fakeApi, problem } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { CancelJob } from "./jobs";

test("Cancel job forgets a refusal when it is opened again, and closes once the job is cancelled", async () => {
  fakeApi.on("POST /jobs/{job_id}/cancel", problem(503, "The store is busy."));
  const { user } = await renderInApp(<CancelJob jobId="j1" />);
  await user.click(screen.getByRole("button", { name: "Cancel job" }));
  await user.click(dialogButton("Stop the job"));
  await screen.findByText("The store is busy.");
  await user.click(dialogButton("Let it run"));
  await user.click(screen.getByRole("button", { name: "Cancel job" }));
  expect(screen.queryByText("The store is busy.")).toBeNull();

  fakeApi.on("POST /jobs/{job_id}/cancel", {});
  await user.click(dialogButton("Stop the job"));
  await expect.poll(() => screen.queryByRole("dialog")).toBeNull();
  expect(fakeApi.requests("POST /jobs/{job_id}/cancel")).toHaveLength(2);
});
