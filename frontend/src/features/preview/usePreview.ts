import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useId } from "react";
import { queryClient } from "@/api/client";

const DEBOUNCE_MS = 250;

/** Previews a request once the user has stopped editing it. A null request is not previewed. */
export function usePreview<Request, Plan>(request: Request | null, load: (request: Request) => Promise<Plan>) {
  const requestJson = JSON.stringify(request);
  const [previewedJson] = useDebouncedValue(requestJson, DEBOUNCE_MS);
  // Each dialog has its own key, so that it never starts from an earlier dialog's preview.
  const queryKey = ["preview", useId(), previewedJson];
  const query = useQuery({
    queryKey,
    queryFn: (): Promise<unknown> => load(JSON.parse(previewedJson)),
    enabled: previewedJson !== "null",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const isWanted = request !== null;
  return {
    requestJson,
    /** While the next preview loads, this is the previous one, so that the dialog does not jump. */
    plan: isWanted && !query.error ? (query.data as Plan | undefined) : undefined,
    error: isWanted ? query.error : null,
    /** Whether `plan` or `error` is the answer to the request as it stands now. */
    isCurrent: previewedJson === requestJson && query.isFetched && !query.isPlaceholderData && !query.isFetching,
    refetch: query.refetch,
    replace: (plan: Plan) => queryClient.setQueryData(queryKey, plan),
  };
}
