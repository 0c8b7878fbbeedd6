import { SimpleGrid, Stack } from "@mantine/core";
import { type ReactNode, useMemo } from "react";
import type { Schemas } from "@/api/client";
import { Differences } from "@/features/changes/Differences";
import { compact, count, distant, duration, factor, moment, percent, plural } from "@/lib/format";
import { secondsOf } from "@/lib/period";
import { TimeSeries } from "@/ui/charts/TimeSeries";
import { Figure, known } from "@/ui/Figure";
import { Panel } from "@/ui/Panel";
import { type Column, DataTable } from "@/ui/tables/DataTable";

type Simulation = Schemas["Simulation"];
type LabelledReplay = Schemas["Replay"] & { label: string; color: string };
type ReplayColumn = Column<LabelledReplay>;
type Measure = "dead_rows" | "inserted_rows";

const numberColumn = (header: string, cell: ReplayColumn["cell"], from?: ReplayColumn["from"]): ReplayColumn => ({
  header,
  from,
  cell,
  width: from ? 120 : 92,
  numeric: true,
});

const COLUMNS: ReplayColumn[] = [
  { header: "Simulated with", cell: ({ label }) => label },
  numberColumn("Vacuums", (replay) => count(replay.vacuums)),
  numberColumn("Each takes", (replay) => known(replay.mean_seconds, duration), "sm"),
  numberColumn("Time in vacuum", (replay) => percent(replay.busy_share), "md"),
  numberColumn("Peak dead", (replay) => compact(replay.most_dead_rows)),
  numberColumn("Peak inserted", (replay) => compact(replay.most_inserted_rows), "sm"),
  numberColumn("Unfrozen at end", (replay) => known(replay.unfrozen_share, percent), "md"),
];

/** The other version's formula is included only on request, since it makes no difference to dead rows. */
function replaysOf(simulation: Simulation, withOtherFormula: boolean): LabelledReplay[] {
  const { current, tried, other_formula: otherFormula } = simulation;
  const replays = [{ ...current, label: "The current settings", color: "var(--mantine-color-dimmed)" }];
  if (tried) replays.push({ ...tried, label: "The settings to try", color: "#3b82f6" });
  if (otherFormula && withOtherFormula) {
    const version = simulation.scales_by_unfrozen ? "17 or earlier" : "18";
    replays.push({ ...otherFormula, label: `The same on PostgreSQL ${version}`, color: "#a78bfa" });
  }
  return replays;
}

/** A chart needs one set of times, but each replay has its own. This interpolates a replay at the chart's times. */
function valuesAt(times: number[], replay: LabelledReplay, measure: Measure): (number | null)[] {
  const points = replay.steps.map((step) => ({ at: secondsOf(step.at), value: step[measure] }));
  let index = 0;
  return times.map((at) => {
    while ((points[index + 1]?.at ?? Infinity) <= at) index++;
    const [before, after] = [points[index], points[index + 1]];
    if (!before || before.at > at) return null;
    if (!after) return before.at === at ? before.value : null;
    return Math.round(before.value + ((after.value - before.value) * (at - before.at)) / (after.at - before.at));
  });
}

function ReplayChart({ simulation, measure }: { simulation: Simulation; measure: Measure }): ReactNode {
  const isInserts = measure === "inserted_rows";
  const { times, series } = useMemo(() => {
    const replays = replaysOf(simulation, isInserts);
    const allTimes = replays.flatMap(({ steps }) => steps.map(({ at }) => secondsOf(at)));
    const times = [...new Set(allTimes)].sort((a, b) => a - b);
    const series = replays.map((replay) => ({
      label: replay.label,
      color: replay.color,
      look: "line" as const,
      values: valuesAt(times, replay, measure),
    }));
    return { times, series };
  }, [simulation, measure, isInserts]);
  const highlighted = simulation.tried ?? simulation.current;
  const peak = isInserts ? highlighted.most_inserted_rows : highlighted.most_dead_rows;
  if (peak <= 0) return null;
  return (
    <TimeSeries
      title={isInserts ? "Rows inserted since the last vacuum" : "Dead rows"}
      summary={`at most ${count(peak)}`}
      format={count}
      group="simulation"
      times={times}
      series={series}
      span={[secondsOf(simulation.since), secondsOf(simulation.until)]}
      marks={[{ label: "Vacuum", color: "#14b8a6", at: highlighted.fired_at.map(secondsOf) }]}
    />
  );
}

export function Replays({ simulation }: { simulation: Simulation }): ReactNode {
  const { seconds, vacuums, dead_rows_made: dead, inserts } = simulation.actual;
  const note = `In that time the table really had ${plural(dead, "dead row")}, ${plural(inserts, "insert")} and ${plural(vacuums, "vacuum")}.`;
  return (
    <Panel title={`Replay of the last ${distant(seconds)}`} note={note} flush>
      <DataTable label="Replays" rows={replaysOf(simulation, true)} rowKey={({ label }) => label} columns={COLUMNS} />
      <Stack p="sm">
        <ReplayChart simulation={simulation} measure="dead_rows" />
        <ReplayChart simulation={simulation} measure="inserted_rows" />
      </Stack>
    </Panel>
  );
}

export function ChangeOutcome({ outcome }: { outcome: Schemas["ChangeOutcome"] }): ReactNode {
  const { change, actual, churn_ratio: ratio } = outcome;
  const note = `In the ${distant(actual.seconds)} since ${moment(change.created_at)}`;
  return (
    <Panel title="The last change: predicted and actual" note={note}>
      <Differences before={change.before} after={change.after} />
      <SimpleGrid cols={{ base: 2, md: 5 }} mt="sm">
        <Figure label="Vacuums, predicted">{factor(outcome.predicted_vacuums)}</Figure>
        <Figure label="Vacuums, actual">{count(actual.vacuums)}</Figure>
        <Figure label="Peak dead rows, predicted">{compact(outcome.predicted_most_dead_rows)}</Figure>
        <Figure label="Peak dead rows, actual">{compact(actual.most_dead_rows)}</Figure>
        <Figure label="Write rate, compared with before">{known(ratio, percent)}</Figure>
      </SimpleGrid>
    </Panel>
  );
}
