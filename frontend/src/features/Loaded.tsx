import { Box, Button, Skeleton, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { reasonOf } from "@/api/client";
import { Notice } from "@/ui/Notice";

export function Failure({ error }: { error: unknown }): ReactNode {
  return error ? <Notice tone="error" {...reasonOf(error)} /> : null;
}

interface Props<Data> {
  query: { data: Data | undefined; error: unknown; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** Loading and failure look the same everywhere. Data outlasts a failed re-read, unless the thing itself is gone. */
export function Loaded<Data>({ query, children }: Props<Data>): ReactNode {
  const status = (query.error as { status?: number } | null)?.status;
  const gone = status === 404;
  if (query.data !== undefined && !gone) return children(query.data);
  if (query.error) {
    return (
      <Notice tone="error" {...reasonOf(query.error)}>
        {!gone && status !== 422 && (
          <Box>
            <Button size="xs" variant="default" onClick={() => query.refetch()}>
              Try again
            </Button>
          </Box>
        )}
      </Notice>
    );
  }
  return (
    <Stack gap="sm" p="md" role="status" aria-label="Loading">
      <Skeleton h={18} w="35%" animate={false} />
      <Skeleton h={18} animate={false} />
      <Skeleton h={18} w="80%" animate={false} />
    </Stack>
  );
}
