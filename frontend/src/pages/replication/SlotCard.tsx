import { Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Clearances } from "@/features/horizon/Clearances";
import { useServerId } from "@/features/servers/useServer";
import { bytes, compact } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { HealthTag } from "./HealthTag";
import { LagChart } from "./LagChart";
import { LagFigures } from "./LagFigures";
import type { Slot } from "./queries";

const NOT_REPLAYED = {
  detail: "A slot shows only what the standby has received.",
  hint: "pg_stat_replication.replay_lag shows how far replay is behind.",
};

function HeldBackFigure({ slot: { xmin_age: xminAge, catalog_xmin_age: catalogXminAge } }: { slot: Slot }): ReactNode {
  const serverId = useServerId();
  const age = xminAge ?? catalogXminAge;
  if (age === null) return <Figure label="Holds back">nothing</Figure>;
  return (
    <Figure label={xminAge === null ? "Holds back catalogs by" : "Holds back all tables by"}>
      <TextLink to="/servers/$serverId/blockers" params={{ serverId }} title="Open the Blockers screen">
        {compact(age)} XIDs
      </TextLink>
    </Figure>
  );
}

export function SlotCard({ slot }: { slot: Slot }): ReactNode {
  const {
    name,
    kind,
    database,
    pid,
    consumer,
    invalidated,
    retained_bytes: retainedBytes,
    safe_wal_bytes: safeBytes,
  } = slot;
  return (
    <Paper component="article" withBorder p="md" aria-label={`Replication slot ${name}`}>
      <Stack gap="sm">
        <Group justify="space-between" align="flex-start" gap="xs">
          <div>
            <Group gap="xs">
              <Title order={2} style={{ overflowWrap: "anywhere" }}>
                Replication slot {name}
              </Title>
              <HealthTag health={slot.health} />
            </Group>
            <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
              {kind === "logical" ? `Logical, in database ${database}` : "Physical"}
              {pid !== null && ` · read by ${consumer ?? "a consumer"}, pid ${pid}`}
              {slot.confirmed_lsn && ` · confirmed ${slot.confirmed_lsn}`}
              {invalidated && ` · invalidated: ${invalidated.replaceAll("_", " ")}`}
              {pid === null && slot.health !== "synced" && slot.inactive_since && (
                <>
                  {" · found inactive "}
                  <Time at={slot.inactive_since} />
                </>
              )}
            </Text>
          </div>
          {pid === null && slot.health !== "synced" && (
            <Clearances clearances={[{ action: "drop_slot", name, pid: null }]} />
          )}
        </Group>
        {slot.awaits && !invalidated && <Notice tone="warning" {...slot.awaits} />}
        {!invalidated && (
          <SimpleGrid cols={{ base: 2, xs: 3, md: 6 }} spacing="xs">
            {slot.health === "replay_behind" ? (
              <LagFigures lag={null} whyUnknown={NOT_REPLAYED} />
            ) : (
              <LagFigures lag={slot.lag} whyUnknown={null} />
            )}
            <Figure label="WAL retained">{retainedBytes === null ? "none" : bytes(retainedBytes)}</Figure>
            <Figure label="WAL until invalidated">
              {safeBytes === null ? (
                <Unknown why="max_slot_wal_keep_size sets no limit.">no limit</Unknown>
              ) : (
                bytes(Math.max(safeBytes, 0))
              )}
            </Figure>
            <HeldBackFigure slot={slot} />
          </SimpleGrid>
        )}
        <LagChart slot={slot} />
      </Stack>
    </Paper>
  );
}
