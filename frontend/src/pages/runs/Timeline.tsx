import { Stack } from "@mantine/core";
import { type ReactNode, useMemo } from "react";
import type { Schemas } from "@/api/client";
import { PeriodPicker } from "@/features/period/PeriodPicker";
import { count, roughly } from "@/lib/format";
import { choiceOf, type Span, secondsOf, spanOf } from "@/lib/period";
import { TimeSeries } from "@/ui/charts/TimeSeries";
import { route, useChangeView } from "./view";

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function Timeline({ timeline }: { timeline: Schemas["Timeline"] }): ReactNode {
  const change = useChangeView();
  const { slices, max_slots: maxWorkers } = timeline;
  const span: Span = [secondsOf(timeline.since), secondsOf(timeline.until)];
  const times = useMemo(
    () => timeline.slices.automatic.map((_, n) => secondsOf(timeline.since) + (n + 0.5) * timeline.slices.seconds),
    [timeline],
  );
  const shared = {
    times,
    span,
    blanks: timeline.blackouts.map(spanOf),
    group: "runs",
    onZoom: (zoomed: Span) => change(choiceOf(zoomed)),
  };
  const busiest = Math.max(...slices.most_slots);
  // A limit far above the workers in use would flatten the chart.
  const limit = maxWorkers !== null && maxWorkers <= Math.max(busiest * 4, 8) ? maxWorkers : null;
  return (
    <Stack gap="sm">
      <PeriodPicker choice={route.useSearch()} shown={span} onChange={change} />
      <TimeSeries
        {...shared}
        title={slices.seconds < 1 ? "Vacuums ended" : `Vacuums ended, per ${roughly(slices.seconds)}`}
        summary={`${count(sum(slices.automatic))} automatic, ${count(sum(slices.manual))} manual, ${count(sum(slices.unfinished))} unfinished`}
        height={140}
        format={count}
        series={[
          { label: "Automatic", color: "#3b82f6", look: "bars", values: slices.automatic },
          { label: "Manual", color: "#14b8a6", look: "bars", values: slices.manual },
          { label: "Cancelled, failed or skipped", color: "#f59e0b", look: "bars", values: slices.unfinished },
        ]}
      />
      <TimeSeries
        {...shared}
        title="Autovacuum workers in use"
        summary={`at most ${count(busiest)}${maxWorkers === null ? "" : ` of ${count(maxWorkers)}`}`}
        height={110}
        format={(value) => String(Number(value.toFixed(2)))}
        series={[
          { label: "Mean", color: "#3b82f6", look: "bars", values: slices.mean_slots },
          { label: "Peak", color: "var(--mantine-color-dimmed)", look: "line", values: slices.most_slots },
          ...(limit === null
            ? []
            : [
                {
                  label: "autovacuum_max_workers",
                  color: "var(--caution)",
                  look: "limit" as const,
                  values: times.map(() => limit),
                },
              ]),
        ]}
      />
    </Stack>
  );
}
