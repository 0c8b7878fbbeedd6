import { Box, Button, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Job, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Clearances } from "@/features/horizon/Clearances";
import { factsOf, nameOf } from "@/features/horizon/holders";
import { CancelJob, JobProgress, JobState, tallyOf } from "@/features/jobs/jobs";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { count, percent } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { type Column, DataTable } from "@/ui/DataTable";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { FreezeDialog } from "./FreezeDialog";

type Plan = Schemas["Emergency"];
type Ages = Schemas["Ages"];

const isPast = (ages: Ages, { forcing }: Plan): boolean =>
  ages.xid_age > forcing.xid_age || ages.multixact_age > forcing.multixact_age;

function answer(plan: Plan): string {
  const { ages, stop_age: stop } = plan;
  if (ages.xid_age >= stop)
    return "The server refuses new transaction IDs. Take the steps in order; no restart is needed.";
  if (ages.multixact_age >= stop) return "The server refuses new multixacts. Take the steps in order.";
  const used = percent(Math.max(ages.xid_age, ages.multixact_age) / stop);
  return isPast(ages, plan)
    ? `The oldest database has used ${used} of the way to the write stop, and is past the age that forces a vacuum.`
    : "No database is past the age that forces a vacuum. There is no emergency.";
}

function Followed({ job }: { job: Job }): ReactNode {
  return (
    <>
      {job.state === "running" && <JobProgress job={job} />}
      <Group gap="xs">
        <JobState state={job.state} />
        <Text size="sm" mr="auto">
          <TextLink
            underline="always"
            to="/servers/$serverId/jobs/$jobId"
            params={{ serverId: job.server_id, jobId: job.id }}
          >
            {tallyOf(job)}
          </TextLink>
          , from <Time at={job.created_at} />. {job.ended_at && job.reason?.detail}
        </Text>
        {!job.ended_at && <CancelJob jobId={job.id} size="xs" />}
      </Group>
    </>
  );
}

function Databases({ plan }: { plan: Plan }): ReactNode {
  const columns: Column<Schemas["DatabaseAge"]>[] = [
    {
      key: "name",
      header: "Database",
      cell: ({ name, connectable }) => (
        <>
          {name}
          {!connectable && <small>Only autovacuum can freeze it</small>}
        </>
      ),
    },
    {
      key: "way",
      header: "Way to the write stop",
      from: "sm",
      cell: (one) => (
        <Meter
          share={Math.max(one.xid_age, one.multixact_age) / plan.stop_age}
          color={isPast(one, plan) ? "var(--trouble)" : undefined}
        />
      ),
    },
    { key: "xid", header: "XID age", width: 125, numeric: true, cell: ({ xid_age: age }) => count(age) },
    {
      key: "multi",
      header: "Multixact age",
      width: 125,
      numeric: true,
      from: "sm",
      cell: ({ multixact_age: age }) => count(age),
    },
  ];
  return (
    <Panel title="A database's age falls when its last old relation is frozen" flush>
      <DataTable label="Ages" rows={plan.databases} rowKey={({ name }) => name} columns={columns} />
    </Panel>
  );
}

export function EmergencyPage(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/emergency", { params }, { refetchInterval: 1500 });
  const [reviewing, setReviewing] = useState(false);
  const isOperator = useHasRole("operator");
  return (
    <>
      <PageHeader title="Wraparound emergency" answer={query.data && answer(query.data)} />
      <Loaded query={query}>
        {(plan) => (
          <>
            <Panel
              title="1. Release what holds the horizon"
              aside={plan.holders.length === 0 && <Tag tone="good">Clear</Tag>}
            >
              <Stack gap="sm">
                <Text size="sm" c="dimmed">
                  {plan.holders.length ? "Nothing newer than these can be frozen." : "Nothing that old holds it."}
                </Text>
                {plan.holders.map((holder) => (
                  <Group key={holder.id} component="article" aria-label={nameOf(holder)} gap="xs">
                    <Box flex="1 1 280px" miw={0} style={{ overflowWrap: "anywhere" }}>
                      <Text fw={600}>{nameOf(holder)}</Text>
                      <Text size="xs" c="dimmed">
                        {factsOf(holder)} · {count(holder.xid_age)} transactions old
                      </Text>
                      <Text size="sm">{holder.fix}</Text>
                    </Box>
                    <Clearances clearances={holder.clearances} />
                  </Group>
                ))}
              </Stack>
            </Panel>
            <Panel
              title="2. Freeze the oldest relations"
              aside={!isPast(plan.ages, plan) && <Tag tone="good">None is too old</Tag>}
            >
              <Stack gap="sm">
                <Group gap="xs">
                  <Text size="sm" c="dimmed" flex="1 1 280px">
                    Oldest first in all databases, unthrottled, without their indexes and without truncation. Never FULL
                    or ANALYZE, which need transaction IDs.
                  </Text>
                  {isOperator && (!plan.job || plan.job.ended_at) && (
                    <Button
                      variant={plan.holders.length || !isPast(plan.ages, plan) ? "default" : undefined}
                      onClick={() => setReviewing(true)}
                    >
                      Review the vacuums
                    </Button>
                  )}
                </Group>
                {plan.job && <Followed job={plan.job} />}
              </Stack>
            </Panel>
            <Panel title="3. Vacuum them properly">
              <Stack gap="sm">
                <Text size="sm" c="dimmed">
                  Step 2 leaves dead entries in the indexes, so it queues a throttled, ordinary vacuum of each table
                  that has any index.
                </Text>
                {plan.follow_up && <Followed job={plan.follow_up} />}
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
