import { type ReactNode, useMemo } from "react";
import { bytes } from "@/lib/format";
import { secondsOf } from "@/lib/period";
import { TimeSeries } from "@/ui/charts/TimeSeries";
import type { Slot } from "./queries";

const MIN_SPAN_S = 60;
const MIN_PEAK_BYTES = 1 << 20;

/** Draws nothing unless the lag has recently reached 1 MB. */
export function LagChart({ slot: { recent } }: { slot: Slot }): ReactNode {
  const times = useMemo(() => recent.map(({ at }) => secondsOf(at)), [recent]);
  const values = recent.map((point) => point.bytes);
  const [first, last, peak] = [times[0], times.at(-1), Math.max(0, ...values)];
  if (first === undefined || last === undefined || first === last || peak < MIN_PEAK_BYTES) return null;
  return (
    <TimeSeries
      title="Lag"
      summary={`${bytes(values.at(-1) ?? 0)} now, peak ${bytes(peak)}`}
      height={110}
      times={times}
      span={[Math.min(first, last - MIN_SPAN_S), last]}
      series={[{ label: "Unconfirmed WAL", color: "var(--mantine-primary-color-filled)", look: "line", values }]}
      format={bytes}
      unit="bytes"
    />
  );
}
