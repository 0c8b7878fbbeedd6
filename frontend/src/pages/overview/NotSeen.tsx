import { Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { BlindSpot } from "@/features/servers/BlindSpots";
import { CodeBlock } from "@/ui/CodeBlock";
import { Panel } from "@/ui/Panel";

const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Lists every blind spot, including the standing ones, which need nobody's attention. */
export function NotSeen({ spots }: { spots: BlindSpot[] }): ReactNode {
  if (spots.length === 0) return null;
  return (
    <Panel title="What pgvac cannot see">
      <Stack gap="sm">
        {spots.map(({ id, subject, detail, hint, sql }) => (
          <Stack key={id} gap={4} style={{ overflowWrap: "anywhere" }}>
            <Text size="sm">
              <strong>{capitalized(subject)}.</strong> {detail} {hint}
            </Text>
            {sql && <CodeBlock label={`SQL that shows ${subject}`} text={sql} />}
          </Stack>
        ))}
      </Stack>
    </Panel>
  );
}
