import { Button, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Job, reread } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure } from "@/features/Loaded";
import { capitalized, qualified } from "@/lib/format";
import { Dialog } from "@/ui/Dialog";
import { Tag, type Tone } from "@/ui/Tag";

const TONES: Record<Job["state"], Tone> = {
  queued: "plain",
  running: "active",
  succeeded: "good",
  skipped: "caution",
  failed: "trouble",
  cancelled: "plain",
  interrupted: "trouble",
};

export function JobState({ state }: { state: Job["state"] }): ReactNode {
  return <Tag tone={TONES[state]}>{capitalized(state)}</Tag>;
}

export function titleOf({ steps, options }: Job): string {
  const [first] = steps;
  const more = steps.length > 1 ? ` and ${steps.length - 1} more` : "";
  return `VACUUM${options.full ? " FULL" : ""} ${first ? qualified(first.table.schema, first.table.name) : ""}${more}`;
}

export function CancelJob({ jobId, size }: { jobId: string; size?: "xs" }): ReactNode {
  const [asking, setAsking] = useState(false);
  const cancel = api.useMutation("post", "/api/v1/jobs/{job_id}/cancel", {
    onSuccess: () => reread("/jobs").then(() => setAsking(false)),
  });
  if (!useHasRole("operator")) return null;
  const onSubmit = (): void => cancel.mutate({ params: { path: { job_id: jobId } } });
  return (
    <>
      <Button variant="default" size={size} onClick={() => setAsking(true)}>
        Cancel job
      </Button>
      {asking && (
        <Dialog
          title="Cancel this job?"
          onClose={() => setAsking(false)}
          dismiss="Let it run"
          submit={{ label: "Stop the vacuum", onSubmit, busy: cancel.isPending }}
        >
          <Text size="sm">
            The vacuum stops within a moment and the job's remaining tables are left out. Nothing is damaged, but an
            index pass that was under way has to be done again.
          </Text>
          <Failure error={cancel.error} />
        </Dialog>
      )}
    </>
  );
}
