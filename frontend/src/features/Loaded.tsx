import { Box, Button, Skeleton, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { problemOf } from "@/lib/problem";
import { ErrorNotice } from "@/ui/Notice";

/** Offers another try, unless the same request would fail in the same way. */
export function RetryButton({ error, onRetry }: { error: unknown; onRetry: () => unknown }): ReactNode {
  const { status } = problemOf(error);
  if (status === 404 || status === 422) return null;
  return (
    <Box>
      <Button size="xs" variant="default" onClick={() => onRetry()}>
        Try again
      </Button>
    </Box>
  );
}

export function Loading(): ReactNode {
  return (
    <Stack gap="sm" p="md" role="status" aria-label="Loading">
      <Skeleton h={18} w="35%" animate={false} />
      <Skeleton h={18} animate={false} />
      <Skeleton h={18} w="80%" animate={false} />
    </Stack>
  );
}

export type Query<Data> = { data: Data | undefined; error: unknown; refetch: () => unknown };

interface Props<Data> {
  query: Query<Data>;
  children: (data: Data) => ReactNode;
}

/** Shows a query's data, its error or a placeholder. Data stays after a failed refetch, unless that answered 404. */
export function Loaded<Data>({ query, children }: Props<Data>): ReactNode {
  if (query.data !== undefined && problemOf(query.error).status !== 404) return children(query.data);
  if (!query.error) return <Loading />;
  return (
    <ErrorNotice error={query.error}>
      <RetryButton error={query.error} onRetry={query.refetch} />
    </ErrorNotice>
  );
}
