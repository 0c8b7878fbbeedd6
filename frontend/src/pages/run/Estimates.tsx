import { type ReactNode, useMemo } from "react";
import type { Schemas } from "@/api/client";
import { duration, roughly } from "@/lib/format";
import { TimeSeries } from "@/ui/charts/TimeSeries";

/** Draws the total time that each estimate predicted, against the time that the run really took. */
export function Estimates({ estimates, seconds }: { estimates: Schemas["Estimate"][]; seconds: number }): ReactNode {
  const times = useMemo(() => estimates.map(({ elapsed_seconds }) => elapsed_seconds), [estimates]);
  const totals = (bound: keyof Schemas["Remaining"]): number[] =>
    estimates.map(({ elapsed_seconds, remaining_seconds }) => elapsed_seconds + remaining_seconds[bound]);
  const likely = totals("likely");
  return (
    <TimeSeries
      title="Predicted total time"
      summary={`between ${roughly(Math.min(...likely))} and ${roughly(Math.max(...likely))}; it took ${duration(seconds)}`}
      times={times}
      span={[0, seconds]}
      elapsed
      height={190}
      unit="seconds"
      max={Math.max(seconds, ...likely) * 1.5}
      format={roughly}
      series={[
        { label: "Range", color: "#3b82f6", look: "band", values: totals("high"), floor: totals("low") },
        { label: "Likely", color: "#3b82f6", look: "line", values: likely },
        { label: "Actual", color: "var(--mantine-color-text)", look: "limit", values: times.map(() => seconds) },
      ]}
    />
  );
}
