import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Loaded } from "@/features/Loaded";
import { CodeBlock } from "@/ui/CodeBlock";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { useReplication } from "./queries";
import { SlotCard } from "./SlotCard";
import { SubscriptionCard } from "./SubscriptionCard";
import { summarizeReplication } from "./summary";
import { WorkerCount } from "./WorkerCount";

export function ReplicationPage(): ReactNode {
  const { subscriptions, slots } = useReplication();
  const page = subscriptions.data;
  const hasSubscriptions = Boolean(page?.total);
  return (
    <>
      <PageHeader
        title="Replication"
        answer={page && slots.data && summarizeReplication(page, slots.data)}
        actions={
          hasSubscriptions && page?.max_apply_workers != null && <WorkerCount current={page.max_apply_workers} />
        }
      />
      {page?.incomplete && <Notice tone="warning" {...page.incomplete} />}
      {page?.pools_unknown && <Notice tone="info" {...page.pools_unknown} />}
      <Loaded query={subscriptions}>
        {({ items, max_apply_workers: maxWorkers, observed_at: observedAt }) =>
          items.map((subscription) => (
            <SubscriptionCard
              key={subscription.id}
              subscription={subscription}
              maxWorkers={maxWorkers}
              observedAt={observedAt}
            />
          ))
        }
      </Loaded>
      {page && (
        <Loaded query={slots}>
          {({ items }) =>
            items.length > 0 || hasSubscriptions ? (
              items.map((slot) => <SlotCard key={slot.name} slot={slot} />)
            ) : (
              <Panel>
                <Empty title="No subscriptions or replication slots">A new one appears here within seconds.</Empty>
              </Panel>
            )
          }
        </Loaded>
      )}
      {hasSubscriptions && page?.applied_unknown?.hint && (
        <Notice tone="info" detail="pgvac cannot show the applied LSN." hint={page.applied_unknown.detail}>
          <CodeBlock label="SQL to grant access" text={page.applied_unknown.hint} />
        </Notice>
      )}
      {hasSubscriptions && page?.max_apply_workers === null && (
        <Text size="sm" c="dimmed">
          A stock server applies each subscription in one process, except for streamed transactions. The patched server
          adds a pool of apply workers.
        </Text>
      )}
    </>
  );
}
