import { Group, Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { useServer } from "@/features/server/useServer";
import { capitalized, secondsBetween, stopwatch } from "@/lib/format";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { commandOf, factsOf, tableOf } from "./facts";
import { activityOf } from "./phases";
import classes from "./RunCard.module.css";
import { RunLanes } from "./RunLanes";
import { StageBar } from "./StageBar";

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
  const serverId = useServer().id;
  const ended = run.ended_at !== null;
  const settled = ended && !inPlace;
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
              {run.table === null ? (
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
            <Tag>{commandOf(run)}</Tag>
            {run.started_by === "autovacuum_wraparound" && <Tag tone="caution">prevents wraparound</Tag>}
            {run.mode === "aggressive" && <Tag>aggressive</Tag>}
            {run.mode === "failsafe" && <Tag tone="trouble">failsafe</Tag>}
          </Group>
          <Text size="sm" c="dimmed" truncate>
            {ended || stale ? (
              <>
                {ended ? "Ended" : "Last seen"} <Time at={run.observed_at} />
              </>
            ) : (
              capitalized(activityOf(run))
            )}
          </Text>
        </div>
        <Group gap="sm" wrap="nowrap">
          {actions}
          <span className={classes.clock} title={`Started ${new Date(run.started_at).toLocaleString()}`}>
            {stopwatch(secondsBetween(run.started_at, run.observed_at))}
          </span>
        </Group>
      </div>
      {!settled && <StageBar run={run} />}
      <RunLanes run={run} settled={settled} />
      <Text size="xs" c="dimmed" className={classes.facts}>
        {factsOf(run, asked).join(" ")}
        {run.kind === "vacuum" && !run.per_process && run.indexes.length > 0 && (
          <span>A patched server would add which index each process is on, and how far it has come.</span>
        )}
      </Text>
    </Paper>
  );
}
