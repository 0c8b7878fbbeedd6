import { Paper, SimpleGrid } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { useWraparound } from "@/features/diagnosis/queries";
import { useServer, useServerId } from "@/features/servers/useServer";
import { count, percent, plural, timeLeft } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { TextLink } from "@/ui/TextLink";
import { HorizonFigure } from "./Horizon";

const UNREADABLE = <Unknown why="pgvac cannot read the server at present." />;
const ON_PRIMARY = <Unknown why="Vacuum runs on the primary, and a standby counts no dead rows." />;

/** Shows a time only when the server is at risk. On a healthy server, a time would read as a countdown. */
function WraparoundFigure(): ReactNode {
  const serverId = useServerId();
  const wraparound = useWraparound().data;
  const risk = wraparound?.runways.find(({ counter }) => counter === wraparound.most_urgent)?.risk;
  const secondsLeft = risk?.at_risk ? risk.left_seconds : null;
  return (
    <Figure label={secondsLeft ? "Time to wraparound" : "Wraparound"}>
      {risk && (
        <TextLink to="/servers/$serverId/wraparound" params={{ serverId }}>
          {secondsLeft ? timeLeft(secondsLeft) : `${percent(risk.fraction_used ?? 0)} of the limit`}
        </TextLink>
      )}
    </Figure>
  );
}

function workersInUse({ outdated, busy_slots: busy, slots: maxWorkers }: Schemas["OverdueTables"]): ReactNode {
  if (outdated) return UNREADABLE;
  if (busy === null) return <Unknown why="The monitoring role needs pg_monitor to see autovacuum workers." />;
  return `${busy} of ${maxWorkers}`;
}

export function KeyFigures({ overdue }: { overdue: Schemas["OverdueTables"] | undefined }): ReactNode {
  const { id: serverId, running_count: runningCount, capabilities } = useServer();
  const onStandby = capabilities?.standby ? ON_PRIMARY : null;
  return (
    <Paper withBorder p="md" mih={78}>
      <SimpleGrid cols={{ base: 2, sm: 3, md: 5 }}>
        <Figure label="Vacuums running">
          {runningCount === null ? (
            <Unknown why="The server is not reporting its vacuums." />
          ) : (
            <TextLink to="/servers/$serverId/live" params={{ serverId }}>
              {count(runningCount)}
            </TextLink>
          )}
        </Figure>
        <Figure label="Autovacuum workers in use">{onStandby ?? (overdue && workersInUse(overdue))}</Figure>
        <Figure label="Waiting for a vacuum">
          {onStandby ?? (overdue && (overdue.outdated ? UNREADABLE : plural(overdue.total, "table")))}
        </Figure>
        <HorizonFigure outdated={Boolean(overdue?.outdated)} />
        <WraparoundFigure />
      </SimpleGrid>
    </Paper>
  );
}
