import { Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Clearances } from "@/features/horizon/Clearances";
import { useServerId } from "@/features/servers/useServer";
import { bytes, compact } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { Tag } from "@/ui/Tag";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { LagChart } from "./LagChart";
import { LagFigures } from "./LagFigures";
import { standingOfSlot } from "./lag";
import type { Slot } from "./queries";

function Holds({ slot: { xmin_age: all, catalog_xmin_age: catalogs } }: { slot: Slot }): ReactNode {
  const serverId = useServerId();
  const age = all ?? catalogs;
  if (age === null) return <Figure label="Holds back">nothing</Figure>;
  return (
    <Figure label={all === null ? "Holds catalogs" : "Holds all tables"}>
      <TextLink to="/servers/$serverId/blockers" params={{ serverId }} title="See the blockers">
        {compact(age)} XIDs
      </TextLink>
    </Figure>
  );
}

export function SlotCard({ slot }: { slot: Slot }): ReactNode {
  const { name, kind, database, pid, consumer, invalidated, retained_bytes: kept, safe_wal_bytes: safe } = slot;
  const standing = standingOfSlot(slot);
  return (
    <Paper component="article" withBorder p="md" aria-label={`Slot ${name}`}>
      <Stack gap="sm">
        <Group justify="space-between" align="flex-start" gap="xs">
          <div>
            <Group gap="xs">
              <Title order={2} style={{ overflowWrap: "anywhere" }}>
                Slot {name}
              </Title>
              <Tag tone={standing.tone}>{standing.label}</Tag>
            </Group>
            <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
              {kind === "logical" ? `Logical, of ${database}` : "Physical"}
              {pid !== null && ` · read by ${consumer ?? "a consumer"}, pid ${pid}`}
              {slot.confirmed_lsn && ` · confirmed ${slot.confirmed_lsn}`}
              {invalidated && ` · ${invalidated.replaceAll("_", " ")}`}
              {pid === null && slot.inactive_since && (
                <>
                  {" · found unused "}
                  <Time at={slot.inactive_since} />
                </>
              )}
            </Text>
          </div>
          {pid === null && <Clearances clearances={[{ action: "drop_slot", name, pid: null }]} />}
        </Group>
        {slot.awaits && !invalidated && <Notice tone="warning" {...slot.awaits} />}
        {!invalidated && (
          <SimpleGrid cols={{ base: 3, md: 6 }} spacing="xs">
            <LagFigures lag={slot.lag} unknown={null} />
            <Figure label="WAL kept">{kept === null ? "none" : bytes(kept)}</Figure>
            <Figure label="Invalidated after">
              {safe === null ? (
                <Unknown why="max_slot_wal_keep_size sets no limit.">no limit</Unknown>
              ) : (
                bytes(Math.max(safe, 0))
              )}
            </Figure>
            <Holds slot={slot} />
          </SimpleGrid>
        )}
        <LagChart slot={slot} />
      </Stack>
    </Paper>
  );
}
