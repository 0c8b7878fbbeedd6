import { Group, Paper, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { SpeedButtons } from "@/features/throttle/SpeedButtons";
import { capitalized, duration, moment, secondsBetween, stopwatch } from "@/lib/format";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { commandOf, factsOf, hasTable, tableOf, triggersOf } from "./facts";
import { Outlook } from "./Outlook";
import { activityOf } from "./phases";
import { RecordFigures } from "./RecordFigures";
import classes from "./RunCard.module.css";
import { RunLanes } from "./RunLanes";
import { RunNotices } from "./RunNotices";
import { RunTags } from "./RunTags";
import { StageBar } from "./StageBar";
import { remedyOf } from "./slowness";

interface Props {
  run: Run;
  /** The server or the console has stopped answering, so this is how the run last looked. */
  stale?: boolean;
  /** Keeps the layout of a running card after the run ends. */
  inPlace?: boolean;
  asked?: number | null;
  actions?: ReactNode;
}

export function RunCard({ run, stale, inPlace, asked = null, actions }: Props): ReactNode {
  const serverId = useServerId();
  const ended = run.ended_at !== null;
  const settled = ended && !inPlace;
  const { slowness } = run;
  const elapsed = secondsBetween(run.started_at, run.observed_at);
  return (
    <Paper
      component="article"
      withBorder
      className={classes.card}
      data-still={ended || stale || undefined}
      aria-label={`${commandOf(run)} of ${tableOf(run)}`}
    >
      <div className={classes.head}>
        <div>
          <Group gap="2px 8px">
            <h2>
              <Text span inherit c="dimmed" fw={400}>
                {run.database} /{" "}
              </Text>
              {!hasTable(run) ? (
                tableOf(run)
              ) : (
                <TextLink
                  c="inherit"
                  to="/servers/$serverId/tables/$tableId"
                  params={{ serverId, tableId: run.table_id }}
                >
                  {tableOf(run)}
                </TextLink>
              )}
            </h2>
            <RunTags run={run} settled={settled} />
          </Group>
          <Text size="sm" c="dimmed" truncate={!settled}>
            {ended || stale ? (
              <>
                {ended ? "Ended" : "Last seen"} <Time at={run.observed_at} />
                {run.record?.triggers?.length ? `. Started for ${triggersOf(run.record.triggers)}` : null}
              </>
            ) : (
              capitalized(activityOf(run))
            )}
          </Text>
        </div>
        <Group gap="xs" wrap="nowrap" className={classes.actions}>
          {!stale && <SpeedButtons run={run} />}
          {actions}
        </Group>
        <span className={classes.clock} title={`Started ${moment(run.started_at)}`}>
          {run.record && elapsed < 10 ? duration(elapsed) : stopwatch(elapsed)}
        </span>
      </div>
      {!settled && (
        <Stack gap={6}>
          {run.kind === "vacuum" && <Outlook run={run} />}
          <StageBar run={run} />
        </Stack>
      )}
      {run.lanes[0]?.spans.length !== 0 && <RunLanes run={run} settled={settled} />}
      <RunNotices run={run} />
      {run.record && <RecordFigures record={run.record} />}
      {slowness && (
        <Text size="sm" className={classes.verdict}>
          <strong>{slowness.verdict?.detail}</strong> {!(ended && inPlace) && remedyOf(slowness)}
        </Text>
      )}
      <Text size="xs" c="dimmed" className={classes.facts}>
        {[...factsOf(run, asked), slowness?.workers_note].filter(Boolean).join(" ")}{" "}
        <TextLink underline="always" to="/servers/$serverId/runs/$runId" params={{ serverId, runId: run.id }}>
          {ended ? "Replay" : "Details"}
        </TextLink>
        {run.kind === "vacuum" && !run.per_process && run.indexes.length > 0 && (
          <span>A patched server would add which index each process is on, and how far it has come.</span>
        )}
      </Text>
    </Paper>
  );
}
