import { Box, Group, Paper, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

interface Props {
  title?: string;
  /** A remark in small print beside the title. */
  note?: ReactNode;
  aside?: ReactNode;
  /** Removes the padding, for content that has its own, such as a table. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, note, aside, flush, children }: Props): ReactNode {
  return (
    <Paper component="section" withBorder style={{ overflow: "clip" }}>
      {title && (
        <Group justify="space-between" px={flush ? "sm" : "md"} pt="sm" pb={flush ? 4 : 0} gap="xs">
          <Title order={2}>{title}</Title>
          {note && (
            <Text size="xs" c="dimmed">
              {note}
            </Text>
          )}
          {aside}
        </Group>
      )}
      <Box p={flush ? 0 : "md"}>{children}</Box>
    </Paper>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <Box ta="center" px="md" py={36}>
      <Text fw={500}>{title}</Text>
      <Text component="div" c="dimmed" size="sm" mt={4}>
        {children}
      </Text>
    </Box>
  );
}
