import { getRouteApi } from "@tanstack/react-router";
import type { paths } from "@/api/schema";
import { usePeriodQuery } from "@/features/period/PeriodPicker";

export const route = getRouteApi("/app/servers/$serverId/runs");

type View = ReturnType<typeof route.useSearch>;
export type RunQuery = NonNullable<paths["/api/v1/servers/{server_id}/runs/export"]["get"]["parameters"]["query"]>;

/** The URL's filters as the API takes them, alike for the timeline, the list and the export. */
export function useRunQuery(): RunQuery {
  const view = route.useSearch();
  const { outcome, table, search, by, longer } = view;
  return { outcome, table_id: table, search, started_by: by, min_seconds: longer, ...usePeriodQuery(view) };
}

/** A change leads back to the first page. */
export function useChangeView(): (changes: View) => void {
  const navigate = route.useNavigate();
  return (changes) =>
    void navigate({
      search: (rest) => ({ ...rest, page: undefined, ...changes }),
      replace: "search" in changes,
      resetScroll: "page" in changes,
    });
}
