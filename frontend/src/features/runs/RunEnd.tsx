import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { momentWithZone } from "@/lib/format";
import { Unknown } from "@/ui/Figure";
import { Time } from "@/ui/Time";

/** Says when a run ended. Where that is known only roughly, it says so, and its tooltip has the bounds. */
export function RunEnd({
  run: { observed_at: at, ended_between: bounds, end_approximate: isApproximate },
}: {
  run: Run;
}): ReactNode {
  if (!isApproximate || !bounds) return <Time at={at} />;
  return (
    <Unknown why={`It ended between ${momentWithZone(bounds.started_at)} and ${momentWithZone(bounds.ended_at)}.`}>
      roughly <Time at={at} />
    </Unknown>
  );
}
