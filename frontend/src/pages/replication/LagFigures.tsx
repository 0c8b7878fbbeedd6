import type { ReactNode } from "react";
import type { Reason } from "@/api/client";
import { bytes, roughly } from "@/lib/format";
import { Figure, Unknown } from "@/ui/Figure";
import { lagTime } from "./lag";
import type { Slot } from "./queries";

function CatchUp({ lag }: { lag: NonNullable<Slot["lag"]> }): ReactNode {
  const { trend, catch_up_seconds: seconds, read_bytes_per_second: read, written_bytes_per_second: written } = lag;
  if (trend === "caught_up") return "now";
  if (read === null || written === null) return <Unknown why="Its pace is being measured." />;
  const pace = `It reads ${bytes(read)} of WAL a second, and ${bytes(written)} are written.`;
  return seconds === null ? (
    <Unknown why={pace}>not in sight</Unknown>
  ) : (
    <span title={pace}>in {roughly(seconds)}</span>
  );
}

/** Three cells of a grid. */
export function LagFigures({ lag, unknown }: { lag: Slot["lag"] | undefined; unknown: Reason | null }): ReactNode {
  const missing = <Unknown why={unknown ? `${unknown.detail} ${unknown.hint ?? ""}` : "The slot has no position."} />;
  return (
    <>
      <Figure label="Behind by">{lag ? bytes(lag.bytes) : missing}</Figure>
      <Figure label="In time">{lag ? lagTime(lag) : missing}</Figure>
      <Figure label="Caught up">{lag ? <CatchUp lag={lag} /> : missing}</Figure>
    </>
  );
}
