import { Box, Text, Tooltip } from "@mantine/core";
import type { ReactNode } from "react";

export function Figure({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <Box miw={0} style={{ overflowWrap: "break-word" }}>
      <Text size="xs" c="dimmed">
        {label}
      </Text>
      <Text component="div" fw={600} size="lg">
        {children}
      </Text>
    </Box>
  );
}

/** Stands in for a number that is not known. Its tooltip says why. */
export function Unknown({ why, children = "unknown" }: { why: string; children?: ReactNode }): ReactNode {
  return (
    <Tooltip label={why}>
      <Text span inherit c="dimmed" fw={400} tabIndex={0} td="underline dotted" style={{ textUnderlineOffset: 3 }}>
        {children}
      </Text>
    </Tooltip>
  );
}

/** Formats a number for a table cell, with a dash for one that is not known. */
export const known = (value: number | null | undefined, format: (value: number) => string): ReactNode =>
  value == null ? (
    <Text span inherit c="dimmed" aria-label="unknown" role="img">
      –
    </Text>
  ) : (
    format(value)
  );
