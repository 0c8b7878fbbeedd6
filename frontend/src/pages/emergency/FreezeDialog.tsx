import { List, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { http, reread, type Schemas, unwrap } from "@/api/client";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { useServerId } from "@/features/servers/useServer";
import { bytes, plural, roughly } from "@/lib/format";
import { Notice } from "@/ui/Notice";

type Plan = Schemas["EmergencyPreview"];

const PATH = "/api/v1/servers/{server_id}/emergency";

/** In an emergency, autovacuum keeps freezing relations on the list. A list that has only shrunk needs no new review. */
export function addsNoRelation(shown: Plan, latest: Plan): boolean {
  const reviewed = new Set(shown.relation_ids);
  return latest.relation_ids.every((id) => reviewed.has(id));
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
      covers={addsNoRelation}
      describe={(plan) => ({
        summary: plan.sql && (
          <>
            <Text size="sm">
              <strong>
                {plural(plan.relations, "relation")} to freeze, {bytes(plan.size_bytes)} in all.
              </strong>{" "}
              That takes about {roughly(plan.likely_seconds)}
              {plan.vacuums.length > 0 && ", besides any wait for another vacuum"}.{" "}
              {plan.follow_ups > 0 &&
                `A second job then vacuums ${plural(plan.follow_ups, "table")} in the ordinary way.`}
            </Text>
            {plan.vacuums.map(({ run_id: runId, action, detail, hint }) => (
              <Notice
                key={runId}
                tone={action === "take_over" || hint ? "warning" : "info"}
                detail={detail}
                hint={hint}
              />
            ))}
            <List size="sm" spacing={2} pr="md">
              {plan.procedure.map((sentence) => (
                <List.Item key={sentence}>{sentence}</List.Item>
              ))}
            </List>
          </>
        ),
        locking:
          `Each VACUUM takes a ${plan.lock} lock, which blocks neither reads nor writes. It runs with no cost-based ` +
          "delay, so standbys may fall behind.",
      })}
      apply={async (request) => {
        await unwrap(http.POST(PATH, request));
        await reread("/emergency");
        onClose();
      }}
    />
  );
}
