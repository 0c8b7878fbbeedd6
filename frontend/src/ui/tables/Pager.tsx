import { Button, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { count, plural } from "@/lib/format";
import { Empty } from "@/ui/Panel";

export const PAGE_SIZE = 50;

export const pageQuery = (page = 1): { limit: number; offset: number } => ({
  limit: PAGE_SIZE,
  offset: (page - 1) * PAGE_SIZE,
});

interface Props {
  page?: number;
  total: number;
  onChange: (page: number) => void;
}

/** On a page past the last, this says so. The list itself says that it is empty only when `total` is 0. */
export function Pager({ page = 1, total, onChange }: Props): ReactNode {
  const lastPage = Math.ceil(total / PAGE_SIZE);
  if (total > 0 && page > lastPage) {
    return (
      <Empty title={`There is no page ${count(page)}`}>
        <Text inherit mb="xs">
          The list has {plural(total, "row")} on {plural(lastPage, "page")}.
        </Text>
        <Button size="xs" variant="default" onClick={() => onChange(lastPage)}>
          Go to the last page
        </Button>
      </Empty>
    );
  }
  if (lastPage <= 1) return null;
  return (
    <Group justify="flex-end" gap="xs" p="sm" style={{ borderTop: "1px solid var(--line)" }}>
      <Text size="sm" c="dimmed">
        Page {count(page)} of {count(lastPage)}
      </Text>
      <Button size="xs" variant="default" disabled={page <= 1} onClick={() => onChange(page - 1)}>
        Previous
      </Button>
      <Button size="xs" variant="default" disabled={page >= lastPage} onClick={() => onChange(page + 1)}>
        Next
      </Button>
    </Group>
  );
}
