import { Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { useServerId } from "@/features/servers/useServer";
import { bytes, count, percent, plural } from "@/lib/format";
import { Figure } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { ApplyLanes } from "./ApplyLanes";
import { Fallbacks } from "./Fallbacks";
import { LagChart } from "./LagChart";
import { LagFigures } from "./LagFigures";
import { standingOfSubscription } from "./lag";
import type { Subscription } from "./queries";

function factsOf(subscription: Subscription): string {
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

function PoolFigures({ pool, wanted }: { pool: NonNullable<Subscription["pool"]>; wanted: number }): ReactNode {
  const { parallel_transactions: parallel, serial_transactions: serial, dependent_transactions: dependent } = pool;
  const counted = `Of ${plural(parallel + serial, "transaction")}; ${count(dependent)} had to follow an earlier one.`;
  return (
    <>
      <Figure label="Workers">{pool.workers === wanted ? wanted : `${pool.workers} of ${wanted}`}</Figure>
      <Figure label="Queued">
        <span title={`${plural(pool.queued_transactions, "transaction")}, ${bytes(pool.queued_bytes)}`}>
          {count(pool.queued_transactions)}
        </span>
      </Figure>
      <Figure label="By workers">
        <span title={counted}>{parallel + serial ? percent(parallel / (parallel + serial)) : "none yet"}</span>
      </Figure>
    </>
  );
}

interface Props {
  subscription: Subscription;
  wanted: number | null;
  at: string;
}

export function SubscriptionCard({ subscription, wanted, at }: Props): ReactNode {
  const { name, database, enabled, publisher, processes, pool, fallbacks, last_message_at: heardAt } = subscription;
  const standing = standingOfSubscription(subscription);
  const elsewhere = publisher?.server_id !== useServerId();
  return (
    <Paper component="article" withBorder aria-label={`Subscription ${name}`} style={{ overflow: "clip" }}>
      <Stack gap="sm" p="md">
        <div>
          <Group gap="xs">
            <Title order={2} style={{ overflowWrap: "anywhere" }}>
              Subscription {name}
            </Title>
            <Tag tone={standing.tone}>{standing.label}</Tag>
          </Group>
          <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
            Into {database}
            {publisher && elsewhere && (
              <>
                {", from "}
                <TextLink td="underline" to="/servers/$serverId/replication" params={{ serverId: publisher.server_id }}>
                  {publisher.server_name}
                </TextLink>
              </>
            )}
            {factsOf(subscription)}
            {heardAt && (
              <>
                {" · last message "}
                <Time at={heardAt} />
              </>
            )}
          </Text>
        </div>
        {enabled && processes.length === 0 && (
          <Notice
            tone="warning"
            detail="It is enabled, but has no apply worker."
            hint="One that fails is started again every few seconds. The server's log gives the error."
          />
        )}
        <SimpleGrid cols={{ base: 3, md: 6 }} spacing="xs">
          <LagFigures lag={publisher?.slot.lag} unknown={subscription.publisher_unknown} />
          {pool && wanted ? <PoolFigures pool={pool} wanted={wanted} /> : null}
        </SimpleGrid>
        {processes.length > 0 && <ApplyLanes processes={processes} at={at} />}
        {publisher && elsewhere && <LagChart slot={publisher.slot} />}
      </Stack>
      {wanted && fallbacks.length > 0 ? <Fallbacks name={name} fallbacks={fallbacks} /> : null}
    </Paper>
  );
}
