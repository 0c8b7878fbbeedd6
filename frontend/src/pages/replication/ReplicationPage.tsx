import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Loaded } from "@/features/Loaded";
import { CodeBlock } from "@/ui/CodeBlock";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { answer } from "./lag";
import { useReplication } from "./queries";
import { SlotCard } from "./SlotCard";
import { SubscriptionCard } from "./SubscriptionCard";
import { WorkerCount } from "./WorkerCount";

export function ReplicationPage(): ReactNode {
  const { subscriptions, slots } = useReplication();
  const page = subscriptions.data;
  const subscribes = Boolean(page?.total);
  return (
    <>
      <PageHeader
        title="Replication"
        answer={page && slots.data && answer(page.items, slots.data.items)}
        actions={subscribes && page?.max_apply_workers != null && <WorkerCount current={page.max_apply_workers} />}
      />
      {page?.incomplete && <Notice tone="warning" {...page.incomplete} />}
      {page?.pools_unknown && <Notice tone="info" {...page.pools_unknown} />}
      <Loaded query={subscriptions}>
        {({ items, max_apply_workers: wanted, observed_at: at }) =>
          items.map((one) => <SubscriptionCard key={one.id} subscription={one} wanted={wanted} at={at} />)
        }
      </Loaded>
      {page && (
        <Loaded query={slots}>
          {({ items }) =>
            items.length > 0 || subscribes ? (
              items.map((slot) => <SlotCard key={slot.name} slot={slot} />)
            ) : (
              <Panel>
                <Empty title="Nothing to show">Subscriptions and slots appear here within seconds of being made.</Empty>
              </Panel>
            )
          }
        </Loaded>
      )}
      {subscribes && page?.applied_unknown?.hint && (
        <Notice tone="info" detail="The applied position is unknown." hint={page.applied_unknown.detail}>
          <CodeBlock label="Remedy" text={page.applied_unknown.hint} />
        </Notice>
      )}
      {subscribes && page?.max_apply_workers === null && (
        <Text size="sm" c="dimmed">
          A stock server applies in one process, except for transactions that are streamed. The pgvac patches add a pool
          of workers.
        </Text>
      )}
    </>
  );
}
