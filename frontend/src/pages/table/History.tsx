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
type Figure = Exclude<keyof Schemas["Point"], "at">;
type Line = [label: string, figure: Figure, look: Series["look"], color: string];
type Listed = { at: number; before: Edits; after: Edits; note: string };

const VALUE = "#3b82f6";
const LIMIT = "var(--caution)";
const CHARTS: { title: string; lines: Line[]; plot: Pick<Plot, "format" | "unit" | "most"> }[] = [
  {
    title: "Dead rows",
    lines: [
      ["Dead", "dead_rows", "steps", VALUE],
      ["Threshold", "vacuum_threshold", "limit", LIMIT],
    ],
    plot: { format: count },
  },
  {
    title: "Rows inserted since a vacuum",
    lines: [
      ["Inserted", "inserted_rows", "steps", VALUE],
      ["Threshold", "insert_threshold", "limit", LIMIT],
    ],
    plot: { format: count },
  },
  { title: "XID age", lines: [["Age", "xid_age", "steps", VALUE]], plot: { format: count } },
  { title: "Heap size", lines: [["Size", "size_bytes", "steps", VALUE]], plot: { format: bytes, unit: "bytes" } },
  {
    title: "Pages",
    lines: [
      ["All visible", "visible_share", "steps", VALUE],
      ["Frozen", "frozen_share", "steps", "#a78bfa"],
    ],
    plot: { format: percent, unit: "share", most: 1.02 },
  },
];

/** Newest first. */
function changesOf({ changes, outside_changes: outside }: Schemas["History"]): Listed[] {
  const ours = changes.map(({ created_at: at, kind, actor, before, after }) => {
    const note = `${kind === "settings" ? "For the server, " : ""}${moment(at)}, by ${actor}`;
    return { at: secondsOf(at), before, after, note };
  });
  const theirs = outside.map(({ seen_at: at, before, after }) => {
    return { at: secondsOf(at), before, after, note: `Seen ${moment(at)}, not through pgvac` };
  });
  return [...ours, ...theirs].sort((one, other) => other.at - one.at);
}

function marksOf(history: Schemas["History"]): Marks[] {
  const { since, runs } = history;
  const where = (...counts: number[][]): number[] =>
    runs.automatic.flatMap((_, n) =>
      counts.some((each) => each[n]) ? [secondsOf(since) + (n + 0.5) * runs.seconds] : [],
    );
  return [
    { label: "Vacuum", color: "#14b8a6", at: where(runs.automatic, runs.manual) },
    { label: "Unfinished", color: "#f59e0b", at: where(runs.unfinished) },
    { label: "Change", color: "#ec4899", at: changesOf(history).map(({ at }) => at), tall: true },
  ];
}

function Charts({
  history,
  span,
  onZoom,
}: {
  history: Schemas["History"];
  span: Span;
  onZoom: (span: Span) => void;
}): ReactNode {
  const { times, points, blanks } = useMemo(() => {
    const blanks = history.blackouts.map(spanOf);
    const broken = brokenAt(
      history.points.map((point) => [secondsOf(point.at), point]),
      blanks,
    );
    return { times: broken.map(([at]) => at), points: broken.map(([, point]) => point), blanks };
  }, [history]);
  const shared = { times, span, blanks, onZoom, marks: marksOf(history), group: "table" };
  return (
    <SimpleGrid cols={{ base: 1, md: 2 }} spacing="xl" verticalSpacing="md">
      {CHARTS.map(({ title, lines, plot }, position) => {
        const series = lines
          .map(([label, figure, look, color]) => ({
            label,
            look,
            color,
            values: points.map((point) => point?.[figure] ?? null),
          }))
          .filter(({ values }) => values.some((value) => value !== null));
        const seen = series[0]?.values.filter((value) => value !== null) ?? [];
        const summary = `between ${plot.format(Math.min(...seen))} and ${plot.format(Math.max(...seen))}`;
        return (
          seen.length > 0 && (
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
  const choose = (choice: PeriodChoice): void =>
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
        const changes = changesOf(history);
        return (
          <Stack>
            <Panel>
              <Stack gap="sm">
                <PeriodPicker choice={{ from, to, last }} shown={span} onChange={choose} />
                {history.points.length > 1 ? (
                  <Charts history={history} span={span} onZoom={(zoomed) => choose(choiceOf(zoomed))} />
                ) : (
                  <Empty title="Nothing to draw for this time">
                    The history begins when pgvac has read the table twice.
                  </Empty>
                )}
                <TextLink
                  fz="sm"
                  w="fit-content"
                  to="/servers/$serverId/runs"
                  params={{ serverId }}
                  search={{ table: table.id, from, to, last }}
                >
                  The runs of this time
                </TextLink>
              </Stack>
            </Panel>
            {changes.length > 0 && (
              <Panel title="Changes in this time">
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
