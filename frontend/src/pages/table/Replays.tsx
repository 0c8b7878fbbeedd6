import { SimpleGrid, Stack, Text } from "@mantine/core";
import { type ReactNode, useMemo } from "react";
import type { Schemas } from "@/api/client";
import { Differences } from "@/features/changes/Differences";
import { compact, count, distant, duration, factor, moment, percent, plural } from "@/lib/format";
import { type Span, secondsOf } from "@/lib/period";
import { TimeSeries } from "@/ui/charts/TimeSeries";
import { type Column, DataTable } from "@/ui/DataTable";
import { Figure, known } from "@/ui/Figure";
import { Panel } from "@/ui/Panel";

type Simulation = Schemas["Simulation"];
type Row = Schemas["Replay"] & { label: string; color: string };

const number = (header: string, from: Column<Row>["from"], cell: Column<Row>["cell"]): Column<Row> => ({
  key: header,
  header,
  from,
  cell,
  width: from ? 120 : 92,
  numeric: true,
});

const COLUMNS: Column<Row>[] = [
  {
    key: "label",
    header: "Replayed under",
    cell: ({ label }) => <span style={{ whiteSpace: "normal" }}>{label}</span>,
  },
  number("Vacuums", undefined, ({ vacuums }) => count(vacuums)),
  number("Each takes", "sm", ({ mean_seconds: seconds }) => known(seconds, duration)),
  number("Time busy", "md", ({ busy_share: share }) => percent(share)),
  number("Peak dead", undefined, ({ most_dead_rows: rows }) => compact(rows)),
  number("Peak inserted", "sm", ({ most_inserted_rows: rows }) => compact(rows)),
  number("Unfrozen at end", "md", ({ unfrozen_share: share }) => known(share, percent)),
];

function rowsOf({ current, tried, other_formula: other, scales_by_unfrozen: scales }: Simulation): Row[] {
  const formula = `The same, by ${scales ? "the insert formula of 17 and before" : "18's insert formula"}`;
  return [
    { ...current, label: "Its settings now", color: "var(--mantine-color-dimmed)" },
    ...(tried ? [{ ...tried, label: "The settings to try", color: "#3b82f6" }] : []),
    ...(other ? [{ ...other, label: formula, color: "#a78bfa" }] : []),
  ];
}

function Charts({ simulation }: { simulation: Simulation }): ReactNode {
  const { rows, times } = useMemo(() => {
    const rows = rowsOf(simulation);
    const times = [...new Set(rows.flatMap(({ steps }) => steps.map(({ at }) => secondsOf(at))))].sort((a, b) => a - b);
    return { rows, times };
  }, [simulation]);
  const span: Span = [secondsOf(simulation.since), secondsOf(simulation.until)];
  // Each replay has times of its own, and its line runs straight between them.
  const valuesOf = ({ steps }: Row, figure: "dead_rows" | "inserted_rows"): (number | null)[] => {
    const own = steps.map((step) => [secondsOf(step.at), step[figure]] as const);
    let place = 0;
    return times.map((at) => {
      while ((own[place + 1]?.[0] ?? Infinity) <= at) place++;
      const [from, to] = [own[place], own[place + 1]];
      if (!from || !to) return from && from[0] === at ? from[1] : null;
      return Math.round(from[1] + ((to[1] - from[1]) * (at - from[0])) / (to[0] - from[0]));
    });
  };
  const shown = simulation.tried ?? simulation.current;
  const marks = [{ label: "Vacuum", color: "#14b8a6", at: shown.fired_at.map(secondsOf) }];
  const charts = [
    [
      "Dead rows",
      "dead_rows",
      shown.most_dead_rows,
      rows.filter(({ steps }) => steps !== simulation.other_formula?.steps),
    ],
    ["Rows inserted since a vacuum", "inserted_rows", shown.most_inserted_rows, rows],
  ] as const;
  return (
    <Stack p="sm">
      {charts.map(
        ([title, figure, most, drawn]) =>
          most > 0 && (
            <TimeSeries
              key={title}
              title={title}
              summary={`at most ${count(most)}`}
              format={count}
              group="simulation"
              {...{ times, span, marks }}
              series={drawn.map((row) => ({
                label: row.label,
                color: row.color,
                look: "line",
                values: valuesOf(row, figure),
              }))}
            />
          ),
      )}
    </Stack>
  );
}

export function Replays({ simulation }: { simulation: Simulation }): ReactNode {
  const { seconds, vacuums, dead_rows_made: dead, inserts } = simulation.actual;
  const aside = (
    <Text size="xs" c="dimmed">
      {plural(dead, "dead row")} and {plural(inserts, "insert")}; it really had {plural(vacuums, "vacuum")}
    </Text>
  );
  return (
    <Panel title={`${distant(seconds)} of recorded churn`} aside={aside} flush>
      <DataTable label="Replays" rows={rowsOf(simulation)} rowKey={({ label }) => label} columns={COLUMNS} />
      <Charts simulation={simulation} />
    </Panel>
  );
}

export function Outcome({ outcome }: { outcome: Schemas["ChangeOutcome"] }): ReactNode {
  const { change, actual, churn_ratio: ratio } = outcome;
  const aside = (
    <Text size="xs" c="dimmed">
      In the {distant(actual.seconds)} since {moment(change.created_at)}
    </Text>
  );
  return (
    <Panel title="The last change: predicted and actual" aside={aside}>
      <Differences before={change.before} after={change.after} />
      <SimpleGrid cols={{ base: 2, md: 5 }} mt="sm">
        <Figure label="Vacuums, predicted">{factor(outcome.predicted_vacuums)}</Figure>
        <Figure label="Vacuums, actual">{count(actual.vacuums)}</Figure>
        <Figure label="Peak dead, predicted">{compact(outcome.predicted_most_dead_rows)}</Figure>
        <Figure label="Peak dead, seen">{compact(actual.most_dead_rows)}</Figure>
        <Figure label="Churn, against before">{known(ratio, percent)}</Figure>
      </SimpleGrid>
    </Panel>
  );
}
