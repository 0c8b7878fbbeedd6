import type { ReactNode } from "react";
import type { Reason, Schemas } from "@/api/client";
import { bytes, distant, roughly } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";

type Lag = Schemas["SlotLag"];

function formatLagTime({ seconds, seconds_at_least: atLeast }: Lag): string {
  if (atLeast) return `≥ ${distant(seconds)}`;
  return seconds < 1 ? "under 1 s" : distant(seconds);
}

function TimeToCatchUp({ lag }: { lag: Lag }): ReactNode {
  const { trend, catch_up_seconds: seconds, read_bytes_per_second: read, written_bytes_per_second: written } = lag;
  if (trend === "caught_up") return "caught up";
  if (read === null || written === null) return <Unknown why="pgvac is still measuring the consumer's rate." />;
  const rates = `The consumer reads ${bytes(read)} of WAL a second, and the server writes ${bytes(written)}.`;
  if (seconds === null) return <Unknown why={rates}>not gaining</Unknown>;
  return <span title={rates}>{roughly(seconds)}</span>;
}

/** Renders three cells for the caller's grid. */
export function LagFigures({ lag, whyUnknown }: { lag: Lag | null | undefined; whyUnknown: Reason | null }): ReactNode {
  const why = whyUnknown ? `${whyUnknown.detail} ${whyUnknown.hint ?? ""}` : "The slot has no confirmed position.";
  const unknown = <Unknown why={why} />;
  return (
    <>
      <Figure label="Lag in WAL">{lag ? bytes(lag.bytes) : unknown}</Figure>
      <Figure label="Lag in time">{lag ? formatLagTime(lag) : unknown}</Figure>
      <Figure label="Time to catch up">{lag ? <TimeToCatchUp lag={lag} /> : unknown}</Figure>
    </>
  );
}
