import { SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Table } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { TableLink } from "@/features/tables/TableLink";
import { Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { describeHeapWorkers, describeIndexWorkers, describeSpeedup } from "./workers";

function Explained({
  headline,
  detail,
  children,
}: {
  headline: string;
  detail: string | null;
  children?: ReactNode;
}): ReactNode {
  return (
    <div>
      <Text fw={600}>{headline}</Text>
      <Text size="sm" c="dimmed" style={{ overflowWrap: "anywhere" }}>
        {detail} {children}
      </Text>
    </div>
  );
}

export function Parallelism({ table }: { table: Table }): ReactNode {
  const serverId = useServerId();
  const path = { server_id: serverId, table_id: table.id };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/parallelism", { params: { path } });
  const settingsLinks = (
    <>
      Change the settings for{" "}
      <TableLink underline="always" tableId={table.id} tab="settings">
        this table
      </TableLink>{" "}
      or{" "}
      <TextLink underline="always" to="/servers/$serverId/settings" params={{ serverId }}>
        the server
      </TextLink>
      .
    </>
  );
  return (
    <Panel title="Parallel autovacuum">
      <Loaded query={query}>
        {({ plan, why_no_plan: whyNoPlan, gain }) => (
          <SimpleGrid cols={{ base: 1, md: 2 }} spacing="xl" verticalSpacing="md">
            {whyNoPlan && <Explained headline={whyNoPlan.detail} detail={whyNoPlan.hint} />}
            {plan && (table.indexes.length > 1 || !plan.heap) && (
              <Explained {...describeIndexWorkers(plan)}>{settingsLinks}</Explained>
            )}
            {plan?.heap && (
              <Explained {...describeHeapWorkers(plan.heap)}>
                {table.indexes.length < 2 && plan.heap.enabled && plan.heap.limit !== "size" && settingsLinks}
              </Explained>
            )}
            {gain && (
              <Explained {...describeSpeedup(gain)}>
                <TextLink
                  underline="always"
                  to="/servers/$serverId/runs/$runId"
                  params={{ serverId, runId: gain.run_id }}
                >
                  See that run
                </TextLink>
              </Explained>
            )}
            {!gain && plan && plan.large_indexes > 1 && (
              <Explained
                headline="It is not known yet how much workers would help."
                detail="pgvac works that out once it has seen an autovacuum process this table's indexes."
              />
            )}
          </SimpleGrid>
        )}
      </Loaded>
    </Panel>
  );
}
