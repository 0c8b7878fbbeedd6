import { Button, Paper, SimpleGrid, Stack } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { useSession } from "@/api/session";
import { FindingCard } from "@/features/diagnosis/FindingCard";
import { FRESH, useFindings, useWraparound } from "@/features/diagnosis/queries";
import { leftOf, worstOf } from "@/features/diagnosis/runways";
import { Loaded } from "@/features/Loaded";
import { useServer, useServerId } from "@/features/servers/useServer";
import { count, distant, plural } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { TextLink } from "@/ui/TextLink";
import { Overdue } from "./Overdue";
import { Scenarios } from "./Scenarios";

const route = getRouteApi("/app/servers/$serverId/overview");
const SHOWN_AT_FIRST = 6;

function answer({ items, incomplete }: Schemas["Findings"]): string {
  const awake = items.filter(({ snooze }) => !snooze);
  const urgent = awake.filter(({ severity }) => severity !== "advice").length;
  if (urgent)
    return `${plural(urgent, "thing needs", "things need")} attention${urgent > 1 ? ", most urgent first" : ""}.`;
  if (incomplete) return "Nothing was found, but pgvac cannot see everything.";
  const rest = awake.length
    ? ` There ${awake.length === 1 ? "is" : "are"} ${plural(awake.length, "piece")} of advice.`
    : "";
  return `${items.length > awake.length ? "Nothing is wrong but what was snoozed." : "Vacuum is keeping up."}${rest}`;
}

function Vitals({ queue }: { queue: Schemas["OverdueTables"] | undefined }): ReactNode {
  const { id, running_count: running } = useServer();
  const params = { serverId: id };
  const runway = worstOf(useWraparound().data?.runways ?? []);
  const left = runway && leftOf(runway);
  const horizon = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/horizon",
    { params: { path: { server_id: id } } },
    FRESH,
  );
  const held = horizon.data?.databases[0];
  const heldS =
    held?.since && held.xid_age ? (Date.parse(horizon.data?.observed_at ?? "") - Date.parse(held.since)) / 1000 : 0;
  return (
    <Paper withBorder p="md" mih={78}>
      <SimpleGrid cols={{ base: 2, sm: 3, md: 5 }}>
        <Figure label="Running now">
          {running === null ? (
            <Unknown why="The server is not reporting its vacuums." />
          ) : (
            <TextLink to="/servers/$serverId/live" params={params}>
              {count(running)}
            </TextLink>
          )}
        </Figure>
        <Figure label="Autovacuum slots in use">
          {queue &&
            (queue.busy_slots === null ? <Unknown why="Grant pg_monitor." /> : `${queue.busy_slots} of ${queue.slots}`)}
        </Figure>
        <Figure label="Waiting for a vacuum">{queue && plural(queue.total, "table")}</Figure>
        <Figure label="Horizon held for">
          {held && (
            <TextLink to="/servers/$serverId/blockers" params={params}>
              {heldS >= 1 ? distant(heldS) : "not held"}
            </TextLink>
          )}
        </Figure>
        <Figure label="Wraparound runway">
          {runway && (
            <TextLink to="/servers/$serverId/wraparound" params={params}>
              {left === 0 ? "none" : left ? distant(left) : runway.rate ? "no end in sight" : "being measured"}
            </TextLink>
          )}
        </Figure>
      </SimpleGrid>
    </Paper>
  );
}

function Findings({ findings: { items, incomplete } }: { findings: Schemas["Findings"] }): ReactNode {
  const { all } = route.useSearch();
  const navigate = route.useNavigate();
  const awake = items.filter(({ snooze }) => !snooze);
  const shown = all ? [...awake, ...items.filter(({ snooze }) => snooze)] : awake.slice(0, SHOWN_AT_FIRST);
  const rest = [
    awake.length > shown.length && `${count(awake.length - shown.length)} more`,
    !all && items.length > awake.length && `${count(items.length - awake.length)} snoozed`,
  ].filter(Boolean);
  return (
    <>
      {incomplete && <Notice tone="warning" {...incomplete} />}
      {shown.map((finding) => (
        <FindingCard key={finding.id} finding={finding} />
      ))}
      {rest.length > 0 && (
        <Button variant="default" onClick={() => navigate({ search: { all: true }, resetScroll: false })}>
          Show {rest.join(" and ")}
        </Button>
      )}
    </>
  );
}

export function OverviewPage(): ReactNode {
  const findings = useFindings();
  const params = { path: { server_id: useServerId() } };
  const queue = api.useQuery("get", "/api/v1/servers/{server_id}/overdue", { params }, FRESH);
  const demo = useSession().data?.demo;
  return (
    <>
      <PageHeader title="Overview" answer={findings.data && answer(findings.data)} />
      <Vitals queue={queue.data} />
      {demo && <Scenarios />}
      <Stack gap="sm">
        <Loaded query={findings}>{(found) => <Findings findings={found} />}</Loaded>
      </Stack>
      {queue.data && <Overdue queue={queue.data} />}
    </>
  );
}
