import { Paper, SimpleGrid } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { FRESH, useWraparound } from "@/features/diagnosis/queries";
import { useServer, useServerId } from "@/features/servers/useServer";
import { count, distant, percent, plural, secondsBetween, timeLeft } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { TextLink } from "@/ui/TextLink";

const UNREADABLE = <Unknown why="pgvac cannot read the server at present." />;

function HorizonFigure({ outdated }: { outdated: boolean }): ReactNode {
  const serverId = useServerId();
  const params = { path: { server_id: serverId } };
  const horizon = api.useQuery("get", "/api/v1/servers/{server_id}/horizon", { params }, FRESH).data;
  const oldest = horizon?.databases[0];
  const heldSeconds =
    horizon && oldest?.since && oldest.xid_age ? secondsBetween(oldest.since, horizon.observed_at) : 0;
  const link = oldest && (
    <TextLink to="/servers/$serverId/blockers" params={{ serverId }}>
      {heldSeconds >= 1 ? `held back ${distant(heldSeconds)}` : "not held back"}
    </TextLink>
  );
  return <Figure label="xmin horizon">{outdated ? UNREADABLE : link}</Figure>;
}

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
  const { id: serverId, running_count: runningCount } = useServer();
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
        <Figure label="Autovacuum workers in use">{overdue && workersInUse(overdue)}</Figure>
        <Figure label="Waiting for a vacuum">
          {overdue && (overdue.outdated ? UNREADABLE : plural(overdue.total, "table"))}
        </Figure>
        <HorizonFigure outdated={Boolean(overdue?.outdated)} />
        <WraparoundFigure />
      </SimpleGrid>
    </Paper>
  );
}
