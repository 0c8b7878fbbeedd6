import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useDisconnected, vacuumsQuery } from "@/api/stream";
import { RunCard } from "@/features/runs/RunCard";
import { useServerId } from "@/features/servers/useServer";

// A vacuum of a catalog lasts moments, and a card for each would only flicker.
const MIN_SECONDS = 2;

/** The live cards of the vacuums that work on old relations. */
export function FreezingVacuums({ runIds }: { runIds: string[] }): ReactNode {
  const vacuums = useQuery(vacuumsQuery(useServerId())).data;
  const stale = useDisconnected() || vacuums?.stale;
  return vacuums?.items
    .filter((run) => runIds.includes(run.id) && (run.seconds ?? 0) >= MIN_SECONDS)
    .map((run) => <RunCard key={run.id} run={run} stale={stale} inPlace />);
}
