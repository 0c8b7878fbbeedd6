import { Text } from "@mantine/core";
import { type ReactNode, useMemo } from "react";
import type { Run } from "@/api/client";
import { COST_REASONS, type CostReason, courseOf } from "@/features/runs/costLimits";
import { capitalized, count, duration } from "@/lib/format";
import { TimeSeries } from "@/ui/charts/TimeSeries";
import { Panel } from "@/ui/Panel";

const COLORS: Record<CostReason, string> = {
  room: "#10b981",
  sessions_running: "#f59e0b",
  sessions_waiting: "#ef4444",
  vacuum_waiting: "#3b82f6",
  standby_lag: "#a855f7",
};

const MIN_GAP_S = 1;

/** Draws an adaptive cost limit over the run, coloured by its reason. */
export function CostLimit({ run }: { run: Run }): ReactNode {
  const { times, reasons } = useMemo(() => courseOf(run.cost_limits), [run.cost_limits]);
  const series = reasons.map(({ reason, seconds, limits }) => ({
    label: `${capitalized(COST_REASONS[reason])} (${duration(seconds)})`,
    color: COLORS[reason],
    look: "blocks" as const,
    values: limits,
  }));
  const fixedS = (run.seconds ?? 0) - reasons.reduce((sum, { seconds }) => sum + seconds, 0);
  return (
    <Panel>
      <TimeSeries
        title="Adaptive cost limit"
        summary={series.map(({ label }) => label).join(", ")}
        times={times}
        span={[0, Math.max(run.seconds ?? 0, times.at(-1) ?? 0)]}
        elapsed
        format={(limit) => count(Math.round(limit))}
        series={series}
      />
      {fixedS >= MIN_GAP_S && (
        <Text size="xs" c="dimmed">
          The chart is blank for {duration(fixedS)}, in which the limit was not adaptive or not seen.
        </Text>
      )}
    </Panel>
  );
}
