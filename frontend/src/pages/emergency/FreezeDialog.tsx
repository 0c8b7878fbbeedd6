import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, reread } from "@/api/client";
import { Failure, Loaded } from "@/features/Loaded";
import { Notes, Terms } from "@/features/preview/parts";
import { useServer } from "@/features/servers/useServer";
import { bytes, plural, roughly } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";

export function FreezeDialog({ onClose }: { onClose: () => void }): ReactNode {
  const server = useServer();
  const params = { path: { server_id: server.id } };
  const preview = api.useQuery("post", "/api/v1/servers/{server_id}/emergency/preview", { params }, { gcTime: 0 });
  const start = api.useMutation("post", "/api/v1/servers/{server_id}/emergency", {
    onSuccess: () => reread("/emergency").then(onClose),
  });
  const obstacle = preview.data?.obstacle ?? server.read_only;
  return (
    <Dialog
      title="Freeze the oldest relations"
      size={720}
      onClose={onClose}
      submit={{
        label: "Start freezing",
        busy: start.isPending,
        disabled: !preview.data || Boolean(obstacle),
        onSubmit: () => start.mutate({ params }),
      }}
    >
      <Loaded query={preview}>
        {(plan) => (
          <>
            {plan.sql && (
              <>
                <Text size="sm">
                  <strong>
                    {plural(plan.relations, "relation")}, {bytes(plan.size_bytes)} in all.
                  </strong>{" "}
                  If no page can be skipped, that takes about {roughly(plan.most_seconds)}, judging by their sizes.{" "}
                  {plan.follow_ups > 0 && `Ordinary vacuums of ${plural(plan.follow_ups, "table")} follow.`}
                </Text>
                <CodeBlock label="SQL to run" text={plan.sql} />
                <Terms privilege={plan.privilege}>
                  It runs unthrottled, with the {plan.lock} lock: reads and writes go on, and standbys may fall behind.
                  It leaves a table to a forced autovacuum that is already at it.
                </Terms>
              </>
            )}
            <Notes notes={plan.notes} />
          </>
        )}
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={start.error} />
    </Dialog>
  );
}
