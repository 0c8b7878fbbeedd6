import { SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Table } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { describeGain, describeHeap, describePlan } from "./workers";

function Finding({ what, why, children }: { what: string; why: string | null; children?: ReactNode }): ReactNode {
  return (
    <div>
      <Text fw={600}>{what}</Text>
      <Text size="sm" c="dimmed" style={{ overflowWrap: "anywhere" }}>
        {why} {children}
      </Text>
    </div>
  );
}

export function Parallelism({ table }: { table: Table }): ReactNode {
  const serverId = useServerId();
  const path = { server_id: serverId, table_id: table.id };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/parallelism", { params: { path } });
  const change = (
    <>
      Change it for{" "}
      <TextLink
        underline="always"
        to="/servers/$serverId/tables/$tableId"
        params={{ serverId, tableId: table.id }}
        search={{ tab: "settings" }}
      >
        this table
      </TextLink>{" "}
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
        {({ plan, why_no_plan: whyNot, gain }) => (
          <SimpleGrid cols={{ base: 1, md: 2 }} spacing="xl" verticalSpacing="md">
            {whyNot && <Finding what={whyNot.detail} why={whyNot.hint} />}
            {plan && (table.indexes.length > 1 || !plan.heap) && <Finding {...describePlan(plan)}>{change}</Finding>}
            {plan?.heap && (
              <Finding {...describeHeap(plan.heap)}>
                {table.indexes.length < 2 && plan.heap.enabled && plan.heap.limit !== "size" && change}
              </Finding>
            )}
            {gain && (
              <Finding {...describeGain(gain)}>
                <TextLink
                  underline="always"
                  to="/servers/$serverId/runs/$runId"
                  params={{ serverId, runId: gain.run_id }}
                >
                  See that run
                </TextLink>
              </Finding>
            )}
            {!gain && plan && plan.large_indexes > 1 && (
              <Finding
                what="What workers would win is not known yet."
                why="That is worked out from the server's record of an autovacuum that cleaned this table's indexes."
              />
            )}
          </SimpleGrid>
        )}
      </Loaded>
    </Panel>
  );
}
