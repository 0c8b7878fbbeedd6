import { type ReactNode, useMemo } from "react";
import { bytes } from "@/lib/format";
import { TimeSeries } from "@/ui/charts/TimeSeries";
import type { Slot } from "./queries";

const LEAST_SPAN_S = 60;
const WORTH_A_CHART_BYTES = 1 << 20;

/** Drawn only if there has been a lag to speak of. */
export function LagChart({ slot: { recent } }: { slot: Slot }): ReactNode {
  const times = useMemo(() => recent.map(({ at }) => Date.parse(at) / 1000), [recent]);
  const values = recent.map((point) => point.bytes);
  const [first, last, most] = [times[0], times.at(-1), Math.max(0, ...values)];
  if (first === undefined || last === undefined || first === last || most < WORTH_A_CHART_BYTES) return null;
  return (
    <TimeSeries
      title="Lag"
      summary={`at most ${bytes(most)}, now ${bytes(values.at(-1) ?? 0)}`}
      height={110}
      times={times}
      span={[Math.min(first, last - LEAST_SPAN_S), last]}
      series={[{ label: "Unconfirmed WAL", color: "var(--mantine-primary-color-filled)", look: "line", values }]}
      format={bytes}
      unit="bytes"
    />
  );
}
