import { Box, Group, SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Table } from "@/api/client";
import { WHY_NO_COUNTERS } from "@/features/tables/cells";
import { TRIGGER_LABELS, type TriggerProgress, triggerColor } from "@/features/tables/triggers";
import { capitalized, count, percent } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { Figure, Unknown } from "@/ui/Figure";
import { Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";

interface GaugeProps {
  label: string;
  value: number;
  fraction: number;
  caption: string;
  color?: string;
}

function Gauge({ label, value, fraction, caption, color }: GaugeProps): ReactNode {
  return (
    <Box role="group" aria-label={label}>
      <Group justify="space-between" align="baseline" mb={6} wrap="nowrap">
        <Figure label={label}>{count(value)}</Figure>
        <Text size="sm" c="dimmed" style={{ alignSelf: "flex-end" }}>
          {percent(fraction)}
        </Text>
      </Group>
      <Meter fraction={fraction} color={color} />
      <Text size="xs" c="dimmed" mt={6}>
        {caption}
      </Text>
    </Box>
  );
}

function TriggerGauge({ table, name }: { table: Table; name: TriggerProgress["name"] }): ReactNode {
  const { counts, command } = TRIGGER_LABELS[name];
  const label = capitalized(counts);
  const trigger = table.trigger_progress.find((progress) => progress.name === name);
  if (trigger) {
    const threshold = count(trigger.threshold);
    return (
      <Gauge
        label={label}
        value={trigger.value}
        fraction={trigger.fraction}
        caption={
          table.autovacuum_off
            ? `Threshold ${threshold}, but autovacuum is off`
            : `${command} starts above ${threshold}`
        }
        color={triggerColor(table, trigger)}
      />
    );
  }
  return (
    <Figure label={label}>
      {table.triggers[name].threshold === null ? (
        <Unknown why="This threshold is turned off, or does not apply to this kind of table.">no threshold</Unknown>
      ) : (
        <Unknown why={WHY_NO_COUNTERS[table.statistics]} />
      )}
    </Figure>
  );
}

/** Shows how near the table is to each threshold that starts autovacuum. */
export function Thresholds({ table }: { table: Table }): ReactNode {
  const { xid_age: xidAge, freeze_max_age: maxAge } = table;
  return (
    <Panel
      title="Autovacuum thresholds"
      note={
        <>
          Statistics read <Time at={table.observed_at} />
        </>
      }
    >
      <SimpleGrid cols={{ base: 1, xs: 2, md: 4 }} spacing="xl" verticalSpacing="md">
        <TriggerGauge table={table} name="vacuum" />
        <TriggerGauge table={table} name="insert" />
        <TriggerGauge table={table} name="analyze" />
        {xidAge !== null && maxAge !== null && (
          <Gauge
            label="XID age"
            value={xidAge}
            fraction={xidAge / maxAge}
            caption={
              table.persistence === "temporary"
                ? `Limit ${count(maxAge)}, but only its own session can vacuum it`
                : `Anti-wraparound vacuum starts above ${count(maxAge)}`
            }
            color={xidAge > maxAge ? "var(--caution)" : undefined}
          />
        )}
      </SimpleGrid>
    </Panel>
  );
}
