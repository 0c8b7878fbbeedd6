import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { Clearances } from "@/features/horizon/Clearances";
import { CancelJob } from "@/features/jobs/jobs";

/** Cancels the job that a run belongs to, or else the run's own statement. */
export function CancelRun({ run: { job_id: jobId, pid } }: { run: Run }): ReactNode {
  if (jobId) return <CancelJob jobId={jobId} size="xs" />;
  return <Clearances label="Cancel" clearances={[{ action: "cancel", pid, name: null }]} />;
}
