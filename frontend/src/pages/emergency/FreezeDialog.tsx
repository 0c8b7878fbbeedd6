import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { http, reread, type Schemas, unwrap } from "@/api/client";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { useServerId } from "@/features/servers/useServer";
import { bytes, plural, roughly } from "@/lib/format";

type Plan = Schemas["EmergencyPreview"];

const PATH = "/api/v1/servers/{server_id}/emergency";

/** Returns each line of the psql script together with the \connect line that it follows. */
function statementsOf({ sql }: Plan): string[] {
  let connect = "";
  return (sql ?? "").split("\n").map((line) => {
    if (line.startsWith("\\")) connect = line;
    return `${connect}\n${line}`;
  });
}

/** In an emergency, autovacuum keeps freezing relations on the list. A list that has only shrunk needs no new review. */
export function addsNoStatement(shown: Plan, latest: Plan): boolean {
  const reviewed = new Set(statementsOf(shown));
  return statementsOf(latest).every((statement) => reviewed.has(statement));
}

export function FreezeDialog({ onClose }: { onClose: () => void }): ReactNode {
  return (
    <PreviewDialog
      title="Freeze the oldest relations"
      label="Start freezing"
      size={720}
      onClose={onClose}
      request={{ params: { path: { server_id: useServerId() } } }}
      loadPreview={(request) => unwrap(http.POST(`${PATH}/preview`, request))}
      covers={addsNoStatement}
      describe={(plan) => ({
        summary: plan.sql && (
          <Text size="sm">
            <strong>
              {plural(plan.relations, "relation")} to freeze, {bytes(plan.size_bytes)} in all.
            </strong>{" "}
            Judging by their sizes, that takes about {roughly(plan.most_seconds)} if no page can be skipped.{" "}
            {plan.follow_ups > 0 &&
              `A second job then vacuums ${plural(plan.follow_ups, "table")} in the ordinary way.`}
          </Text>
        ),
        locking:
          `Each VACUUM takes a ${plan.lock} lock, which blocks neither reads nor writes. It runs with no cost-based ` +
          "delay, so standbys may fall behind. It skips a table that an anti-wraparound vacuum is already working on.",
      })}
      apply={async (request) => {
        await unwrap(http.POST(PATH, request));
        await reread("/emergency");
        onClose();
      }}
    />
  );
}
