import { Box, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Job, type Schemas } from "@/api/client";
import { Clearances } from "@/features/horizon/Clearances";
import { factsOf, nameOf } from "@/features/horizon/holders";
import { CancelJob, JobProgress, JobState, JobStepsLink } from "@/features/jobs/jobs";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { Name } from "@/ui/Name";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { Countdown } from "./Countdown";
import { FreezeDialog } from "./FreezeDialog";
import { FreezingVacuums } from "./FreezingVacuums";

type Plan = Schemas["Emergency"];

const REFUSED = { xids: "transaction IDs", multixacts: "multixacts", members: "multixact members" };

function describeEmergency({ outdated, refuses, urgent, needs_freezing: needsFreezing }: Plan): string {
  if (outdated) return "pgvac cannot read the server's ages now. What follows is the last known state.";
  if (refuses) return `The server refuses new ${REFUSED[refuses]}. Take the steps in order. No restart is needed.`;
  if (!needsFreezing) return "No database is old enough for an anti-wraparound vacuum. There is no emergency.";
  if (!urgent) return "An anti-wraparound vacuum is due.";
  return urgent.at_risk ? urgent.summary : `An anti-wraparound vacuum is due, which is routine. ${urgent.summary}`;
}

function describeHolders({ holders, temporary_tables: temporaryTables, incomplete }: Plan): string {
  if (holders.length) return "These hold back the xmin horizon, and vacuum cannot freeze rows that are newer.";
  if (temporaryTables.length) return "A database stays as old as its oldest temporary table.";
  if (incomplete) return "pgvac cannot tell whether anything holds back the xmin horizon.";
  return "Nothing holds back the xmin horizon far enough to prevent freezing.";
}

function JobStatus({ job }: { job: Job }): ReactNode {
  const holds = job.freeze_goal?.holds ?? [];
  const isWaiting = !job.ended_at && holds.length > 0;
  return (
    <>
      {job.state === "running" && !isWaiting && <JobProgress job={job} />}
      <Group gap="xs">
        <JobState state={job.state} />
        <Text size="sm" flex="1 1 240px">
          Created <Time at={job.created_at} />. Steps: <JobStepsLink job={job} />.{" "}
          {isWaiting && "The job is waiting for the age to fall."}
          {!isWaiting && (holds.length > 0 ? "The age had not fallen far enough when it ended." : job.reason?.detail)}
        </Text>
        {!job.ended_at && <CancelJob jobId={job.id} size="xs" />}
      </Group>
      {holds.map((hold) => (
        <Notice key={hold.detail} tone={isWaiting ? "info" : "warning"} {...hold} />
      ))}
    </>
  );
}

interface ObstacleProps {
  title: string;
  facts?: string;
  fix: string;
  clearances: Schemas["Clearance"][];
}

function Obstacle({ title, facts, fix, clearances }: ObstacleProps): ReactNode {
  return (
    <Group component="article" aria-label={title} gap="xs">
      <Box flex="1 1 280px" miw={0} style={{ overflowWrap: "anywhere" }}>
        <Text fw={600}>{title}</Text>
        <Text size="xs" c="dimmed">
          {facts}
        </Text>
        <Text size="sm">{fix}</Text>
      </Box>
      <Clearances clearances={clearances} />
    </Group>
  );
}

function Databases({ plan }: { plan: Plan }): ReactNode {
  const columns: Column<Schemas["EmergencyDatabase"]>[] = [
    {
      header: "Database",
      cell: ({ name, connectable }) => (
        <>
          <Name>{name}</Name>
          {!connectable && <small>It takes no connections, so only autovacuum can freeze it.</small>}
        </>
      ),
    },
    {
      header: "Progress to wraparound",
      from: "sm",
      cell: (database) => (
        <Meter fraction={database.used_fraction} color={database.needs_freezing ? "var(--trouble)" : undefined} />
      ),
    },
    { header: "XID age", width: 125, numeric: true, cell: ({ xid_age: age }) => count(age) },
    { header: "Multixact age", width: 125, numeric: true, from: "sm", cell: ({ multixact_age: age }) => count(age) },
  ];
  return (
    <Panel title="Database ages" note="An age falls only when the database's last old relation is frozen." flush>
      <DataTable label="Ages" rows={plan.databases} rowKey={({ name }) => name} columns={columns} />
    </Panel>
  );
}

export function EmergencyPage(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/emergency", { params }, { refetchInterval: 1500 });
  const [reviewing, setReviewing] = useState(false);
  return (
    <>
      <PageHeader title="Wraparound emergency" answer={query.data && describeEmergency(query.data)} />
      <Loaded query={query}>
        {(plan) => (
          <>
            {plan.urgent && plan.needs_freezing && <Countdown counter={plan.urgent} outdated={plan.outdated} />}
            <Panel
              title="1. Release what prevents freezing"
              aside={
                plan.holders.length + plan.temporary_tables.length === 0 &&
                !plan.incomplete && <Tag tone="good">Clear</Tag>
              }
            >
              <Stack gap="sm">
                {plan.incomplete && <Notice tone="warning" {...plan.incomplete} />}
                <Text size="sm" c="dimmed">
                  {describeHolders(plan)}
                </Text>
                {plan.holders.map((holder) => (
                  <Obstacle
                    key={holder.id}
                    title={nameOf(holder)}
                    facts={`${factsOf(holder)} · XID age ${count(holder.xid_age)}`}
                    fix={holder.fix}
                    clearances={holder.clearances}
                  />
                ))}
                {plan.temporary_tables.map(({ detail, fix, clearances }) => (
                  <Obstacle key={detail} title={detail} fix={fix} clearances={clearances} />
                ))}
              </Stack>
            </Panel>
            <Panel
              title="2. Freeze the oldest relations"
              aside={!plan.needs_freezing && !plan.outdated && <Tag tone="good">Not needed</Tag>}
            >
              <Stack gap="sm">
                <Group gap="xs">
                  <Text size="sm" c="dimmed" flex="1 1 280px">
                    pgvac vacuums the oldest relations of all databases first, with no cost-based delay, index cleanup
                    or truncation. It never uses FULL or ANALYZE, which need transaction IDs. Where a throttled
                    autovacuum holds a table, pgvac speeds it up or takes over.
                  </Text>
                  {(!plan.job || plan.job.ended_at) && (
                    <RoleButton
                      variant={plan.holders.length || !plan.needs_freezing ? "default" : undefined}
                      onClick={() => setReviewing(true)}
                    >
                      Review the vacuums
                    </RoleButton>
                  )}
                </Group>
                {plan.job && <JobStatus job={plan.job} />}
              </Stack>
            </Panel>
            <FreezingVacuums runIds={plan.run_ids} />
            <Panel title="3. Clean up their indexes">
              <Stack gap="sm">
                <Text size="sm" c="dimmed">
                  Step 2 leaves dead entries in the indexes, so it also queues an ordinary vacuum, with cost-based
                  delay, of each table that has an index.
                </Text>
                {plan.follow_up && <JobStatus job={plan.follow_up} />}
              </Stack>
            </Panel>
            <Databases plan={plan} />
          </>
        )}
      </Loaded>
      {reviewing && <FreezeDialog onClose={() => setReviewing(false)} />}
    </>
  );
}
