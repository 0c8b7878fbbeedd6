import { Text } from "@mantine/core";
import type { ReactNode } from "react";

/** Option names with their text; null means unset. */
export type Edits = Record<string, string | null>;

export function Differences({ before, after }: { before: Edits; after: Edits }): ReactNode {
  return (
    <div>
      {Object.entries(after).map(([name, text]) => (
        <Text key={name} size="sm" style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
          <Text span ff="monospace" size="xs">
            {name}
          </Text>{" "}
          <Text span inherit c="dimmed">
            {before[name] ?? "not set"} →
          </Text>{" "}
          <Text span inherit fw={600}>
            {text ?? "not set"}
          </Text>
        </Text>
      ))}
    </div>
  );
}
