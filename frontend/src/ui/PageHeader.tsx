import { Box, Group, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";

interface Props {
  title: string;
  badges?: ReactNode;
  /** The screen's question, answered in a sentence. */
  answer: ReactNode;
  actions?: ReactNode;
}

export function PageHeader({ title, badges, answer, actions }: Props): ReactNode {
  useDocumentTitle(`${title} · pgvac`);
  return (
    <Group justify="space-between" align="flex-start" gap="sm">
      <Box flex="1 1 280px" miw={0}>
        <Group gap="xs">
          <Title order={1} style={{ overflowWrap: "anywhere" }}>
            {title}
          </Title>
          {badges}
        </Group>
        <Text c="dimmed" mt={2} mih={{ base: "2lh", sm: "1lh" }} style={{ overflowWrap: "anywhere" }}>
          {answer}
        </Text>
      </Box>
      {actions && <Group gap="xs">{actions}</Group>}
    </Group>
  );
}
