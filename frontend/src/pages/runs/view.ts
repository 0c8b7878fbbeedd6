import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { api, queryClient } from "@/api/client";
import type { paths } from "@/api/schema";
import { usePeriodQuery } from "@/features/period/PeriodPicker";
import { queryOf, thisMinute } from "@/lib/period";
import { oneOf, page, period, searchOf, seconds, text } from "@/lib/search";
import { pageQuery } from "@/ui/tables/Pager";

export const route = getRouteApi("/app/servers/$serverId/runs");

export const readView = searchOf({
  outcome: oneOf("succeeded", "cancelled", "failed", "skipped"),
  table: text,
  search: text,
  by: oneOf("autovacuum", "manual"),
  longer: seconds,
  sort: oneOf("duration"),
  page,
  ...period,
});

type View = ReturnType<typeof readView>;
export type RunQuery = NonNullable<paths["/api/v1/servers/{server_id}/runs/export"]["get"]["parameters"]["query"]>;

function filtersOf({ outcome, table, search, by, longer }: View): RunQuery {
  return { outcome, table_id: table, search, started_by: by, min_seconds: longer };
}

/** Returns the URL's filters as the API takes them. The timeline, the list and the export share them. */
export function useRunQuery(): RunQuery {
  const view = route.useSearch();
  return { ...filtersOf(view), ...usePeriodQuery(view) };
}

export function timelineQuery(serverId: string, query: RunQuery) {
  const slices = window.matchMedia("(min-width: 48em)").matches ? 160 : 50;
  return api.queryOptions(
    "get",
    "/api/v1/servers/{server_id}/timeline",
    { params: { path: { server_id: serverId }, query: { ...query, slices } } },
    // The timeline reads every run of the period, which is too costly to repeat each time that a run ends.
    { placeholderData: keepPreviousData, refetchInterval: 10_000, staleTime: 1000 },
  );
}

export const listQuery = (serverId: string, query: RunQuery, { sort, page }: View) =>
  api.queryOptions(
    "get",
    "/api/v1/servers/{server_id}/runs",
    { params: { path: { server_id: serverId }, query: { ...query, sort, ...pageQuery(page) } } },
    { placeholderData: keepPreviousData, staleTime: 1000 },
  );

/** Lets the console read the runs while the browser is still drawing the page's frame. */
export function prefetchRuns(serverId: string, view: View): void {
  const query = { ...filtersOf(view), ...queryOf(view, thisMinute()) };
  void queryClient.prefetchQuery(listQuery(serverId, query, view));
  void queryClient.prefetchQuery(timelineQuery(serverId, query));
}

/** Any change to the view also goes back to the first page. */
export function useChangeView(): (changes: View) => void {
  const navigate = route.useNavigate();
  return (changes) =>
    void navigate({
      search: (rest) => ({ ...rest, page: undefined, ...changes }),
      replace: "search" in changes,
      resetScroll: "page" in changes,
    });
}
