import { Group, Paper, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { TableLink } from "@/features/tables/TableLink";
import { SpeedButtons } from "@/features/throttle/SpeedButtons";
import { capitalized, duration, moment, secondsBetween, stopwatch } from "@/lib/format";
import { TextLink } from "@/ui/TextLink";
import { commandOf, factsOf, lastIndexFact, tableOf, whyStarted } from "./facts";
import { activityOf } from "./phases";
import { RecordFigures } from "./RecordFigures";
import classes from "./RunCard.module.css";
import { RunEnd } from "./RunEnd";
import { RunLanes } from "./RunLanes";
import { RunNotices } from "./RunNotices";
import { RunTags } from "./RunTags";
import { StageBar } from "./StageBar";
import { describeRemedy } from "./slowness";
import { TimeLeft } from "./TimeLeft";

interface Props {
  run: Run;
  /** The server or the console has stopped answering, so the card shows the run as it was last seen. */
  stale?: boolean;
  /** The card keeps its running layout after the run ends, so that the cards around it do not move. */
  inPlace?: boolean;
  /** The page around the card explains the run's time, and is where the card's link would lead. */
  onOwnPage?: boolean;
  /** The number of parallel workers that its job requested. */
  requestedWorkers?: number | null;
  actions?: ReactNode;
}

export function RunCard({ run, stale, inPlace, onOwnPage, requestedWorkers = null, actions }: Props): ReactNode {
  const serverId = useServerId();
  const ended = run.ended_at !== null;
  const history = ended && !inPlace;
  const isLive = !ended && !stale;
  const slowness = onOwnPage ? null : run.slowness;
  // Advice about a run that may be over would mislead.
  const advice = isLive || history ? slowness : null;
  const elapsed = secondsBetween(run.started_at, run.observed_at);
  return (
    <Paper
      component="article"
      withBorder
      className={classes.card}
      data-still={!isLive || undefined}
      aria-label={`${commandOf(run)} of ${tableOf(run)}`}
    >
      <div className={classes.head}>
        <div>
          <Group gap="2px 8px">
            <h2>
              <Text span inherit c="dimmed" fw={400}>
                {run.database} /{" "}
              </Text>
              {!run.table_identified ? (
                tableOf(run)
              ) : (
                <TableLink c="inherit" tableId={run.table_id}>
                  {tableOf(run)}
                </TableLink>
              )}
            </h2>
            <RunTags run={run} showOutcome={history || (ended && run.kind !== "vacuum")} />
          </Group>
          <Text size="sm" c="dimmed" truncate={!history}>
            {!isLive ? (
              <>
                {ended ? "Ended" : "Last seen"} <RunEnd run={run} />. {whyStarted(run)}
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
      {!history && (
        <Stack gap={6}>
          {(run.kind === "vacuum" || run.stall) && <TimeLeft run={run} stale={stale} />}
          <StageBar run={run} />
        </Stack>
      )}
      {run.lanes[0]?.spans.length !== 0 && <RunLanes run={run} history={history} />}
      <RunNotices run={run} />
      {run.record && <RecordFigures record={run.record} />}
      {slowness && (
        <Text size="sm" className={classes.verdict}>
          <strong>{slowness.verdict?.detail}</strong> {advice && describeRemedy(advice)}
        </Text>
      )}
      <Text size="xs" c="dimmed" className={classes.facts}>
        {[...factsOf(run, requestedWorkers), isLive && lastIndexFact(run), advice?.workers_note]
          .filter(Boolean)
          .join(" ")}{" "}
        {!onOwnPage && (
          <TextLink underline="always" to="/servers/$serverId/runs/$runId" params={{ serverId, runId: run.id }}>
            {ended ? "Replay" : "Details"}
          </TextLink>
        )}
        {run.kind === "vacuum" && !run.per_process && run.indexes.length > 0 && (
          <span>A patched server would add which index each process is on, and how far it has come.</span>
        )}
      </Text>
    </Paper>
  );
}
