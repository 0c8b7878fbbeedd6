import type { ReactNode } from "react";
import { useServerId } from "@/features/servers/useServer";
import { problemOf } from "@/lib/problem";
import { TextLink } from "@/ui/TextLink";

function JobLink({ jobId }: { jobId: string }): ReactNode {
  return (
    <TextLink underline="always" to="/servers/$serverId/jobs/$jobId" params={{ serverId: useServerId(), jobId }}>
      Open that job
    </TextLink>
  );
}

/** Links to the job because of which a request was refused, if the error names one. */
export function BlockingJobLink({ error }: { error: unknown }): ReactNode {
  const jobId = problemOf(error).job_id;
  return jobId ? <JobLink jobId={jobId} /> : null;
}
