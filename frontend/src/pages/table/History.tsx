import { Group, SimpleGrid, Stack, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { type ReactNode, useMemo } from "react";
import { api, type Schemas, type Table } from "@/api/client";
import { Differences, type Edits } from "@/features/changes/Differences";
import { Loaded } from "@/features/Loaded";
import { PeriodPicker, usePeriodQuery } from "@/features/period/PeriodPicker";
import { bytes, count, moment, percent } from "@/lib/format";
import { brokenAt, choiceOf, type PeriodChoice, type Span, secondsOf, spanOf } from "@/lib/period";
import type { Marks, Plot, Series } from "@/ui/charts/plotting";
import { TimeSeries } from "@/ui/charts/TimeSeries";
import { Empty, Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";

const route = getRouteApi("/app/servers/$serverId/tables/$tableId");

interface Chart {
  title: string;
  lines: [label: string, field: Exclude<keyof Schemas["Point"], "at">, look: Series["look"], color: string][];
  plot: Pick<Plot, "format" | "unit" | "max">;
}

interface ListedChange {
  at: number;
  before: Edits;
  after: Edits;
  note: string;
}

const VALUE_COLOR = "#3b82f6";
const THRESHOLD_COLOR = "var(--caution)";
const CHARTS: Chart[] = [
  {
    title: "Dead rows",
    lines: [
      ["Dead", "dead_rows", "steps", VALUE_COLOR],
      ["Threshold", "vacuum_threshold", "limit", THRESHOLD_COLOR],
    ],
    plot: { format: count },
  },
  {
    title: "Rows inserted since the last vacuum",
    lines: [
      ["Inserted", "inserted_rows", "steps", VALUE_COLOR],
      ["Threshold", "insert_threshold", "limit", THRESHOLD_COLOR],
    ],
    plot: { format: count },
  },
  { title: "XID age", lines: [["Age", "xid_age", "steps", VALUE_COLOR]], plot: { format: count } },
  { title: "Heap size", lines: [["Size", "size_bytes", "steps", VALUE_COLOR]], plot: { format: bytes, unit: "bytes" } },
  {
    title: "Pages",
    lines: [
      ["All-visible", "visible_share", "steps", VALUE_COLOR],
      ["All-frozen", "frozen_share", "steps", "#a78bfa"],
    ],
    plot: { format: percent, unit: "fraction", max: 1.02 },
  },
];

function changesNewestFirst(history: Schemas["TableHistory"]): ListedChange[] {
  const throughPgvac = history.changes.map((change) => ({
    at: secondsOf(change.created_at),
    before: change.display_before,
    after: change.display_after,
    note: `${change.kind === "settings" ? "Server setting changed" : "Changed"} ${moment(change.created_at)} by ${change.actor}`,
  }));
  const outside = history.outside_changes.map(({ seen_at: seenAt, before, after }) => ({
    at: secondsOf(seenAt),
    before,
    after,
    note: `Changed outside pgvac, noticed ${moment(seenAt)}`,
  }));
  return [...throughPgvac, ...outside].sort((a, b) => b.at - a.at);
}

function marksOf(history: Schemas["TableHistory"]): Marks[] {
  const { since, runs } = history;
  // Runs are counted in equal slices of the period. A slice that has any gets a mark at its middle.
  const timesWithRuns = (...countsPerSlice: number[][]): number[] =>
    runs.automatic.flatMap((_, slice) =>
      countsPerSlice.some((counts) => counts[slice]) ? [secondsOf(since) + (slice + 0.5) * runs.seconds] : [],
    );
  return [
    { label: "Vacuum", color: "#14b8a6", at: timesWithRuns(runs.automatic, runs.manual) },
    { label: "Unfinished vacuum", color: "#f59e0b", at: timesWithRuns(runs.unfinished) },
    { label: "Settings change", color: "#ec4899", at: changesNewestFirst(history).map(({ at }) => at), tall: true },
  ];
}

function Charts({
  history,
  span,
  onZoom,
}: {
  history: Schemas["TableHistory"];
  span: Span;
  onZoom: (span: Span) => void;
}): ReactNode {
  const { times, points, blanks } = useMemo(() => {
    const blanks = history.blackouts.map(spanOf);
    const withGaps = brokenAt(
      history.points.map((point) => [secondsOf(point.at), point]),
      blanks,
    );
    return { times: withGaps.map(([at]) => at), points: withGaps.map(([, point]) => point), blanks };
  }, [history]);
  const shared = { times, span, blanks, onZoom, marks: marksOf(history), group: "table" };
  return (
    <SimpleGrid cols={{ base: 1, md: 2 }} spacing="xl" verticalSpacing="md">
      {CHARTS.map(({ title, lines, plot }, position) => {
        const series = lines
          .map(([label, field, look, color]) => ({
            label,
            look,
            color,
            values: points.map((point) => point?.[field] ?? null),
          }))
          .filter(({ values }) => values.some((value) => value !== null));
        const knownValues = series[0]?.values.filter((value) => value !== null) ?? [];
        const summary = `between ${plot.format(Math.min(...knownValues))} and ${plot.format(Math.max(...knownValues))}`;
        return (
          knownValues.length > 0 && (
            <div key={title} style={position === 0 ? { gridColumn: "1 / -1" } : undefined}>
              <TimeSeries
                {...shared}
                {...plot}
                title={title}
                summary={summary}
                series={series}
                height={position === 0 ? 190 : 140}
              />
            </div>
          )
        );
      })}
    </SimpleGrid>
  );
}

export function History({ table }: { table: Table }): ReactNode {
  const { serverId } = route.useParams();
  const { from, to, last } = route.useSearch();
  const navigate = route.useNavigate();
  const choosePeriod = (choice: PeriodChoice): void =>
    void navigate({ search: { tab: "history", ...choice }, resetScroll: false });
  const params = { path: { server_id: serverId, table_id: table.id }, query: usePeriodQuery({ from, to, last }) };
  const query = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/tables/{table_id}/history",
    { params },
    { placeholderData: keepPreviousData },
  );
  return (
    <Loaded query={query}>
      {(history) => {
        const span: Span = [secondsOf(history.since), secondsOf(history.until)];
        const changes = changesNewestFirst(history);
        return (
          <Stack>
            <Panel>
              <Stack gap="sm">
                <PeriodPicker choice={{ from, to, last }} shown={span} onChange={choosePeriod} />
                {history.points.length > 1 ? (
                  <Charts history={history} span={span} onZoom={(zoomed) => choosePeriod(choiceOf(zoomed))} />
                ) : (
                  <Empty title="No history for this period">
                    The charts begin once pgvac has read this table's statistics twice.
                  </Empty>
                )}
                <TextLink
                  fz="sm"
                  w="fit-content"
                  to="/servers/$serverId/runs"
                  params={{ serverId }}
                  search={{ table: table.id, from, to, last }}
                >
                  See the runs in this period
                </TextLink>
              </Stack>
            </Panel>
            {changes.length > 0 && (
              <Panel title="Changes in this period">
                <Stack gap="xs">
                  {changes.map(({ at, before, after, note }) => (
                    <Group key={`${at} ${note}`} gap="0 16px" align="baseline" justify="space-between">
                      <Differences before={before} after={after} />
                      <Text size="xs" c="dimmed">
                        {note}
                      </Text>
                    </Group>
                  ))}
                </Stack>
              </Panel>
            )}
          </Stack>
        );
      }}
    </Loaded>
  );
}
