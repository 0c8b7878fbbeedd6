import { Box, Flex, Group, SimpleGrid, Stack, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Table } from "@/api/client";
import { FindingCard } from "@/features/diagnosis/FindingCard";
import { useFindings } from "@/features/diagnosis/queries";
import { Loaded } from "@/features/Loaded";
import { EndedRuns } from "@/features/runs/EndedRuns";
import { useServer, useServerId } from "@/features/servers/useServer";
import { ageOf, deadRowsOf, lastOf, rowsOf, sizeOf, TABLE_COLUMNS, WHY_UNCOUNTED } from "@/features/tables/cells";
import { IndexCosts } from "@/features/tables/IndexCosts";
import { type NamedTrigger, TRIGGER_WORDS, triggerColor, triggerOf } from "@/features/tables/triggers";
import { capitalized, count, percent } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { DataTable } from "@/ui/DataTable";
import { Figure, Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { Pager, pageQuery } from "@/ui/Pager";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import { Parallelism } from "./Parallelism";

const route = getRouteApi("/app/servers/$serverId/tables/$tableId");

function Gauge({
  label,
  value,
  limit,
  starts,
  color,
}: {
  label: string;
  value: number;
  limit: number;
  starts: string;
  color?: string;
}): ReactNode {
  return (
    <Box role="group" aria-label={label}>
      <Group justify="space-between" align="baseline" mb={6} wrap="nowrap">
        <Figure label={label}>{count(value)}</Figure>
        <Text size="sm" c="dimmed" style={{ alignSelf: "flex-end" }}>
          {percent(value / limit)}
        </Text>
      </Group>
      <Meter share={value / limit} color={color} />
      <Text size="xs" c="dimmed" mt={6}>
        {starts} at {count(limit)}
      </Text>
    </Box>
  );
}

function TriggerGauge({ table, name }: { table: Table; name: NamedTrigger["name"] }): ReactNode {
  const trigger = triggerOf(table, name);
  const label = capitalized(TRIGGER_WORDS[name].counts);
  if (trigger)
    return (
      <Gauge
        label={label}
        value={trigger.value}
        limit={trigger.firesAt}
        starts={capitalized(trigger.starts)}
        color={triggerColor(table, trigger)}
      />
    );
  const never = table.triggers[name].threshold === null;
  return (
    <Figure label={label}>
      {never ? (
        <Unknown why="This trigger is turned off, or does not apply to this kind of table.">never fires</Unknown>
      ) : (
        <Unknown why={WHY_UNCOUNTED[table.statistics]} />
      )}
    </Figure>
  );
}

function Indexes({ table }: { table: Table }): ReactNode {
  const params = { path: { server_id: useServerId(), table_id: table.id } };
  const costs = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/index-costs", { params });
  const why =
    table.kind === "partitioned" ? "Each partition has an index of its own." : WHY_UNCOUNTED[table.statistics];
  return (
    <Panel title="Indexes" flush>
      {table.indexes.length ? (
        <Loaded query={costs}>{({ items }) => <IndexCosts costs={items} whyUncounted={why} />}</Loaded>
      ) : (
        <Empty title="No index">Vacuum needs only one pass over this table.</Empty>
      )}
    </Panel>
  );
}

function Children({ table }: { table: Table }): ReactNode {
  const { page } = route.useSearch();
  const navigate = route.useNavigate();
  const params = {
    path: { server_id: route.useParams().serverId },
    query: { parent_id: table.id, sort: "name", order: "asc", ...pageQuery(page) },
  } as const;
  const children = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/tables",
    { params },
    { placeholderData: keepPreviousData },
  );
  const title = table.kind === "partitioned" ? "Partitions" : "TOAST";
  return (
    <Panel title={title} flush>
      <Loaded query={children}>
        {({ items, total }) => (
          <>
            {total ? (
              <DataTable label={title} rows={items} rowKey={({ id }) => id} columns={TABLE_COLUMNS} />
            ) : (
              <Empty title="No partitions" />
            )}
            <Pager page={page} total={total} onChange={(next) => navigate({ search: { page: next } })} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}

export function Overview({ table }: { table: Table }): ReactNode {
  const parallelHeap = useServer().capabilities?.features.includes("parallel_heap");
  const findings = useFindings(table.id).data?.items;
  const partitioned = table.kind === "partitioned";
  return (
    <Stack>
      {findings?.map((finding) => (
        <FindingCard key={finding.id} finding={finding} linked={finding.rule === "lock_chain"} />
      ))}
      {table.statistics === "reset" && (
        <Notice tone="warning" detail="Autovacuum may be blind to this table's dead rows." hint={WHY_UNCOUNTED.reset} />
      )}
      <Panel>
        <SimpleGrid cols={{ base: 2, xs: 4, lg: 7 }}>
          <Figure label="Heap size">{sizeOf(table)}</Figure>
          <Figure label="Rows">{rowsOf(table)}</Figure>
          <Figure label="Dead rows">{deadRowsOf(table)}</Figure>
          <Figure label="XID age">{ageOf(table)}</Figure>
          <Figure label="Last vacuum">{lastOf(table, "vacuums")}</Figure>
          <Figure label="Last ANALYZE">{lastOf(table, "analyzes")}</Figure>
          {table.visible_share !== null && (
            <Figure label={table.frozen_share === null ? "Pages visible" : "Pages visible, frozen"}>
              {percent(table.visible_share)}
              {table.frozen_share !== null && `, ${percent(table.frozen_share)}`}
            </Figure>
          )}
        </SimpleGrid>
      </Panel>
      {!partitioned && (
        <Panel
          title="What starts autovacuum"
          aside={
            <Text size="xs" c="dimmed">
              Read <Time at={table.observed_at} />
            </Text>
          }
        >
          <SimpleGrid cols={{ base: 1, xs: 2, md: 4 }} spacing="xl" verticalSpacing="md">
            <TriggerGauge table={table} name="vacuum" />
            <TriggerGauge table={table} name="insert" />
            <TriggerGauge table={table} name="analyze" />
            {table.xid_age !== null && table.freeze_max_age !== null && (
              <Gauge label="XID age" value={table.xid_age} limit={table.freeze_max_age} starts="Forced vacuum" />
            )}
          </SimpleGrid>
        </Panel>
      )}
      {!partitioned && (table.indexes.length > 1 || parallelHeap) && <Parallelism table={table} />}
      {(partitioned || table.toast_id) && <Children table={table} />}
      <Flex gap="md" direction={{ base: "column", md: "row" }}>
        <Box flex={{ md: 3 }} miw={0}>
          <Indexes table={table} />
        </Box>
        {!partitioned && (
          <Box flex={{ md: 2 }} miw={0}>
            <EndedRuns tableId={table.id} />
          </Box>
        )}
      </Flex>
    </Stack>
  );
}
