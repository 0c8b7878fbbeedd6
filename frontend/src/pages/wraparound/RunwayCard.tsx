import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { COUNTERS, isTight, type Runway, STATES } from "@/features/diagnosis/runways";
import { compact, count, distant, percent, plural } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Meter } from "@/ui/charts/Meter";
import { Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";

const MILESTONES = { forced: "Forced vacuum", failsafe: "Failsafe", stop: "Write stop" };

function Line({ label, note, children }: { label: string; note: string; children: ReactNode }): ReactNode {
  return (
    <Group justify="space-between" gap="xs" wrap="nowrap" align="baseline">
      <Text size="sm">
        {label}{" "}
        <Text span size="xs" c="dimmed">
          {note}
        </Text>
      </Text>
      <Text size="sm" fw={600} flex="none">
        {children}
      </Text>
    </Group>
  );
}

export function RunwayCard({ runway }: { runway: Runway }): ReactNode {
  const { used, state, rate, milestones, freezing, unknown } = runway;
  if (used === null || state === null) {
    return (
      <Panel title={COUNTERS[runway.counter]} aside={<Tag>Unknown</Tag>}>
        <Stack gap="xs">
          <Text size="sm">{unknown?.detail} They can run out while the multixact IDs look fine.</Text>
          {unknown?.hint && <CodeBlock label="Remedy" text={unknown.hint} />}
        </Stack>
      </Panel>
    );
  }
  const look = isTight(runway) && state !== "stopped" ? { ...STATES.failsafe, label: "Short of time" } : STATES[state];
  const share = used / (milestones.at(-1)?.limit ?? 1);
  const pace = rate && `${rate.per_second < 10 ? rate.per_second.toFixed(1) : count(rate.per_second)} a second`;
  return (
    <Panel title={COUNTERS[runway.counter]} aside={<Tag tone={look.tone}>{look.label}</Tag>}>
      <Stack gap={6}>
        <Line label={count(used)} note={runway.database && used ? `in ${runway.database}` : "in use"}>
          {percent(share)}
        </Line>
        <Meter share={share} color={look.color} />
        <Text size="xs" c="dimmed" mb={4}>
          {rate ? `${pace}, measured over ${distant(rate.measured_seconds)}` : "The rate is being measured"}
        </Text>
        {milestones.map(({ name, limit, seconds }) => (
          <Line key={name} label={MILESTONES[name]} note={`at ${compact(limit)}`}>
            {seconds === 0
              ? "passed"
              : seconds === null
                ? rate
                  ? "not in sight"
                  : "unknown"
                : `in ${distant(seconds)}`}
          </Line>
        ))}
        <Line label="Freezing needs" note={freezing ? `for ${plural(freezing.relations, "relation")}` : ""}>
          {freezing ? distant(freezing.seconds) : "none is due"}
        </Line>
      </Stack>
    </Panel>
  );
}
