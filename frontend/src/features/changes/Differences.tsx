import { Text } from "@mantine/core";
import type { ReactNode } from "react";

/** Option names with their text; null means unset. */
export type Edits = Record<string, string | null>;

/** As a request has them. */
export const asBody = (edits: Edits): { set: Record<string, string>; reset: string[] } => ({
  set: Object.fromEntries(Object.entries(edits).flatMap(([name, text]) => (text === null ? [] : [[name, text]]))),
  reset: Object.keys(edits).filter((name) => edits[name] === null),
});

export function Differences({
  before,
  after,
  unset = "not set",
}: {
  before: Edits;
  after: Edits;
  unset?: string;
}): ReactNode {
  const differs = (name: string, text: string | null): boolean => before[name] !== text;
  const same = !Object.entries(after).some(([name, text]) => differs(name, text));
  return (
    <div>
      {Object.entries(after)
        .filter(([name, text]) => differs(name, text) || same)
        .map(([name, text]) => (
          <Text key={name} size="sm" style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
            <Text span ff="monospace" size="xs">
              {name}
            </Text>{" "}
            <Text span inherit c="dimmed">
              {before[name] ?? unset} →
            </Text>{" "}
            <Text span inherit fw={600}>
              {text ?? unset}
            </Text>
          </Text>
        ))}
    </div>
  );
}
