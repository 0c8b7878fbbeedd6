import { Button, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Job, reread } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure } from "@/features/Loaded";
import { capitalized, count, percent, plural, qualified, roughly } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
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

export function titleOf({ kind, steps: [first], step_count: steps, options, purpose }: Job): string {
  const command = `${kind.toUpperCase()}${options.full ? " FULL" : ""}`;
  if (purpose) return `${purpose}: ${command} of ${plural(steps, "table")}`;
  const name = first ? qualified(first.table.schema, first.index ?? first.table.name) : "";
  return `${command} ${name}${steps > 1 ? ` and ${count(steps - 1)} more` : ""}`;
}

export const tallyOf = ({ step_counts: counts }: Job): string =>
  Object.keys(TONES)
    .flatMap((state) => (counts[state] ? `${count(counts[state])} ${state}` : []))
    .join(", ");

export function JobProgress({ job }: { job: Job }): ReactNode {
  const { current, phase, share, remaining_seconds: left } = job;
  const part = current?.building?.share;
  const doing =
    current && [current.index ?? current.table.name, phase, part != null && percent(part)].filter(Boolean).join(", ");
  return (
    <Stack gap={6}>
      <Group justify="space-between" gap="xs" wrap="nowrap">
        <Text size="sm" truncate>
          {capitalized(tallyOf(job))}
          {doing && `. Now: ${doing}`}.
        </Text>
        <Text size="sm" fw={600} flex="none">
          {percent(share)}
          {left !== null && `, about ${roughly(left)} left`}
        </Text>
      </Group>
      <Meter share={share} />
    </Stack>
  );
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
          submit={{ label: "Stop the job", onSubmit, busy: cancel.isPending }}
        >
          <Text size="sm">
            It stops within a moment and its remaining tables are left out. Nothing is damaged, but an index pass or an
            index build that was under way has to be done again.
          </Text>
          <Failure error={cancel.error} />
        </Dialog>
      )}
    </>
  );
}
