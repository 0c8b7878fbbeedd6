import { Button, Stack } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { useSession } from "@/api/session";
import { FindingCard } from "@/features/diagnosis/FindingCard";
import { FRESH, useFindings } from "@/features/diagnosis/queries";
import { Loaded } from "@/features/Loaded";
import { useServer, useServerId } from "@/features/servers/useServer";
import { count, plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { KeyFigures } from "./KeyFigures";
import { Overdue } from "./Overdue";
import { Scenarios } from "./Scenarios";

const route = getRouteApi("/app/servers/$serverId/overview");
const SHOWN_AT_FIRST = 6;

function summaryOf({ items, incomplete }: Schemas["Findings"]): string {
  const active = items.filter(({ snooze }) => !snooze);
  const problemCount = active.filter(({ severity }) => severity !== "advice").length;
  if (problemCount > 1) return `${count(problemCount)} problems need attention. The most urgent is first.`;
  if (problemCount === 1) return "1 problem needs attention.";
  if (incomplete) return "pgvac has found no problem, but it cannot see everything.";
  const state = items.length > active.length ? "Only snoozed problems remain." : "Vacuum is keeping up.";
  return active.length ? `${state} pgvac has ${plural(active.length, "piece")} of advice.` : state;
}

function FindingList({ findings: { items, incomplete } }: { findings: Schemas["Findings"] }): ReactNode {
  const { all: showAll } = route.useSearch();
  const navigate = route.useNavigate();
  // The frame around the screen already reports a server that does not answer.
  const isAnswering = useServer().state === "up";
  const active = items.filter(({ snooze }) => !snooze);
  const snoozed = items.filter(({ snooze }) => snooze);
  const shown = showAll ? [...active, ...snoozed] : active.slice(0, SHOWN_AT_FIRST);
  const hidden = [
    active.length > SHOWN_AT_FIRST && `${count(active.length - SHOWN_AT_FIRST)} more`,
    snoozed.length > 0 && `${count(snoozed.length)} snoozed`,
  ].filter(Boolean);
  return (
    <>
      {incomplete && isAnswering && <Notice tone="warning" {...incomplete} />}
      {shown.map((finding) => (
        <FindingCard key={finding.id} finding={finding} />
      ))}
      {shown.length < items.length && (
        <Button variant="default" onClick={() => navigate({ search: { all: true }, resetScroll: false })}>
          Show {hidden.join(" and ")}
        </Button>
      )}
    </>
  );
}

export function OverviewPage(): ReactNode {
  const findingsQuery = useFindings();
  const params = { path: { server_id: useServerId() } };
  const overdue = api.useQuery("get", "/api/v1/servers/{server_id}/overdue", { params }, FRESH).data;
  const isDemo = useSession().data?.demo;
  const summary = overdue?.outdated
    ? "pgvac cannot read the server, so it cannot tell whether vacuum is keeping up."
    : findingsQuery.data && summaryOf(findingsQuery.data);
  return (
    <>
      <PageHeader title="Overview" answer={summary} />
      <KeyFigures overdue={overdue} />
      {isDemo && <Scenarios />}
      <Stack gap="sm">
        <Loaded query={findingsQuery}>{(findings) => <FindingList findings={findings} />}</Loaded>
      </Stack>
      {overdue && !overdue.outdated && <Overdue overdue={overdue} />}
    </>
  );
}
