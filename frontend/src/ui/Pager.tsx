import { Button, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { count } from "@/lib/format";

export const PAGE_SIZE = 50;

export const pageQuery = (page = 1): { limit: number; offset: number } => ({
  limit: PAGE_SIZE,
  offset: (page - 1) * PAGE_SIZE,
});

export function Pager({
  page = 1,
  total,
  onChange,
}: {
  page?: number;
  total: number;
  onChange: (page: number) => void;
}): ReactNode {
  if (total <= PAGE_SIZE && page === 1) return null;
  const last = Math.max(Math.ceil(total / PAGE_SIZE), 1);
  return (
    <Group justify="flex-end" gap="xs" p="sm" style={{ borderTop: "1px solid var(--line)" }}>
      <Text size="sm" c="dimmed">
        Page {count(page)} of {count(last)}
      </Text>
      <Button size="xs" variant="default" disabled={page <= 1} onClick={() => onChange(Math.min(page - 1, last))}>
        Previous
      </Button>
      <Button size="xs" variant="default" disabled={page >= last} onClick={() => onChange(page + 1)}>
        Next
      </Button>
    </Group>
  );
}
