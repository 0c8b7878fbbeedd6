import { Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { useServerId } from "@/features/servers/useServer";
import { bytes, count, percent, plural } from "@/lib/format";
import { Figure } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { ApplyLanes } from "./ApplyLanes";
import { Fallbacks } from "./Fallbacks";
import { HealthTag } from "./HealthTag";
import { LagChart } from "./LagChart";
import { LagFigures } from "./LagFigures";
import type { Subscription } from "./queries";

const RECENT_MS = 3000;

function describeProgress(subscription: Subscription): string {
  const { table_count: tables, unready_table_count: unready, conflicts, received_lsn, applied_lsn } = subscription;
  const errors = (subscription.apply_errors ?? 0) + (subscription.sync_errors ?? 0);
  const facts = [
    tables !== null && `${plural(tables, "table")}${unready ? `, ${count(unready)} still being copied` : ""}`,
    received_lsn && `received ${received_lsn}`,
    applied_lsn && `applied ${applied_lsn}`,
    errors > 0 && plural(errors, "error"),
    conflicts && plural(conflicts, "conflict"),
  ];
  return facts.map((fact) => (fact ? ` · ${fact}` : "")).join("");
}

function PoolFigures({ pool, maxWorkers }: { pool: NonNullable<Subscription["pool"]>; maxWorkers: number }): ReactNode {
  const { parallel_transactions: parallel, serial_transactions: serial, dependent_transactions: dependent } = pool;
  const breakdown = `So far, pool workers have applied ${count(parallel)} of ${plural(parallel + serial, "transaction")}, and ${count(dependent)} of those had to wait for an earlier one.`;
  return (
    <>
      <Figure label="Apply workers">
        {pool.workers === maxWorkers ? maxWorkers : `${pool.workers} of ${maxWorkers}`}
      </Figure>
      <Figure label="Queued transactions">
        <span title={`${plural(pool.queued_transactions, "transaction")}, ${bytes(pool.queued_bytes)}`}>
          {count(pool.queued_transactions)}
        </span>
      </Figure>
      <Figure label="Applied in parallel">
        <span title={breakdown}>{parallel + serial ? percent(parallel / (parallel + serial)) : "none yet"}</span>
      </Figure>
    </>
  );
}

interface Props {
  subscription: Subscription;
  /** The value of pgvac.max_apply_workers, or null on a stock server. */
  maxWorkers: number | null;
  observedAt: string;
}

export function SubscriptionCard({ subscription, maxWorkers, observedAt }: Props): ReactNode {
  const { name, database, publisher, processes, pool, fallbacks, last_message_at: lastMessageAt } = subscription;
  const isOtherServer = publisher?.server_id !== useServerId();
  const appliesItself =
    pool?.queued_transactions === 0 &&
    fallbacks.some(
      ({ reason, last_at: at }) => reason === "quick" && Date.parse(observedAt) - Date.parse(at) < RECENT_MS,
    );
  return (
    <Paper component="article" withBorder aria-label={`Subscription ${name}`} style={{ overflow: "clip" }}>
      <Stack gap="sm" p="md">
        <div>
          <Group gap="xs">
            <Title order={2} style={{ overflowWrap: "anywhere" }}>
              Subscription {name}
            </Title>
            {subscription.problem && subscription.health === "running" ? null : (
              <HealthTag health={subscription.health} />
            )}
          </Group>
          <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
            Applies to database {database}
            {publisher && isOtherServer && (
              <>
                {", from "}
                <TextLink td="underline" to="/servers/$serverId/replication" params={{ serverId: publisher.server_id }}>
                  {publisher.server_name}
                </TextLink>
              </>
            )}
            {describeProgress(subscription)}
            {lastMessageAt && (
              <>
                {" · last message "}
                <Time at={lastMessageAt} />
              </>
            )}
          </Text>
        </div>
        {subscription.problem && <Notice tone="warning" {...subscription.problem} />}
        {!subscription.problem && subscription.health === "not_running" && (
          <Notice
            tone="warning"
            detail="The subscription is enabled, but has no apply worker."
            hint="PostgreSQL restarts a failed apply worker every few seconds. The server's log gives the error."
          />
        )}
        <SimpleGrid cols={{ base: 2, xs: 3, md: 6 }} spacing="xs">
          <LagFigures lag={publisher?.slot.lag} whyUnknown={subscription.publisher_unknown} />
          {pool && maxWorkers ? <PoolFigures pool={pool} maxWorkers={maxWorkers} /> : null}
        </SimpleGrid>
        {appliesItself && (
          <Text size="sm" c="dimmed">
            The leader is applying quick transactions itself, so the workers are idle. It may look idle between them
            too.
          </Text>
        )}
        {processes.length > 0 && <ApplyLanes processes={processes} observedAt={observedAt} />}
        {publisher && isOtherServer && <LagChart slot={publisher.slot} />}
      </Stack>
      {maxWorkers && fallbacks.length > 0 ? <Fallbacks name={name} fallbacks={fallbacks} /> : null}
    </Paper>
  );
}
