import { Flex, Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { duration } from "@/lib/format";
import { Key } from "@/ui/charts/Key";
import { TIME_PARTS, timePartsOf } from "./slowness";

/** Divides a run's elapsed time into work, sleep and each kind of wait. */
export function TimeSplit({ slowness }: { slowness: Schemas["Slowness"] }): ReactNode {
  const parts = timePartsOf(slowness);
  const total = parts.reduce((sum, [, seconds]) => sum + seconds, 0);
  return (
    <Stack gap={6}>
      <Flex h={14} gap={2} bdrs={4} style={{ overflow: "hidden" }} aria-hidden="true">
        {parts.map(([part, seconds]) => (
          <div key={part} style={{ flex: `${(seconds / total) * 100} 0 2px`, background: TIME_PARTS[part].color }} />
        ))}
      </Flex>
      <Group gap="2px 16px" role="group" aria-label="Where the time went">
        {parts.map(([part, seconds]) => (
          <Key key={part} color={TIME_PARTS[part].color}>
            {TIME_PARTS[part].label}{" "}
            <Text span inherit fw={600} c="var(--mantine-color-text)">
              {duration(seconds)}
            </Text>
          </Key>
        ))}
      </Group>
    </Stack>
  );
}
