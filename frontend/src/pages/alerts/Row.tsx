import { Box, Group } from "@mantine/core";
import type { ReactNode } from "react";

interface Props {
  label: string;
  actions?: ReactNode;
  children: ReactNode;
}

/** One alert, silence or route in a panel. Its buttons wrap under the text when there is no room beside it. */
export function Row({ label, actions, children }: Props): ReactNode {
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
      {actions && (
        <Group gap="xs" maw="100%">
          {actions}
        </Group>
      )}
    </Group>
  );
}
