import { Box, Group } from "@mantine/core";
import type { ReactNode } from "react";

export function Row({
  label,
  actions,
  children,
}: {
  label: string;
  actions?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <Group
      component="article"
      aria-label={label}
      align="flex-start"
      gap="xs"
      p="sm"
      style={{ borderTop: "1px solid var(--line)", overflowWrap: "anywhere" }}
    >
      <Box flex="1 1 280px" miw={0}>
        {children}
      </Box>
      {actions && <Group gap="xs">{actions}</Group>}
    </Group>
  );
}
