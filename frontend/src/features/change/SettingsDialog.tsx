import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { Failure, Loaded } from "@/features/Loaded";
import { useServer } from "@/features/server/useServer";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { asBody, Differences, type Edits } from "./Differences";

interface Props {
  edits: Edits;
  /** The change that these edits take back. */
  undoes?: Schemas["Change"];
  onClose: () => void;
  onApplied: () => void;
}

/** Reviews a change to the server's own settings. */
export function SettingsDialog({ edits, undoes, onClose, onApplied }: Props): ReactNode {
  const server = useServer();
  const request = { params: { path: { server_id: server.id } }, body: asBody(edits) };
  const preview = api.useQuery("post", "/api/v1/servers/{server_id}/settings/preview", request, { gcTime: 0 });
  const outcome = {
    onSuccess: async () => {
      await Promise.all(["/settings", "/tables", "/changes"].map(reread));
      confirmDone(undoes ? "The change was undone." : "The server has loaded the new settings.");
      onApplied();
    },
  };
  const apply = api.useMutation("patch", "/api/v1/servers/{server_id}/settings", outcome);
  const undo = api.useMutation("post", "/api/v1/changes/{change_id}/undo", outcome);
  const obstacle = server.read_only ?? preview.data?.obstacle;
  return (
    <Dialog
      title={undoes ? "Undo the change" : "Review the change"}
      size={640}
      onClose={onClose}
      submit={{
        label: undoes ? "Undo" : "Apply",
        busy: apply.isPending || undo.isPending,
        disabled: !preview.data?.sql || Boolean(obstacle),
        onSubmit: () => (undoes ? undo.mutate({ params: { path: { change_id: undoes.id } } }) : apply.mutate(request)),
      }}
    >
      <Loaded query={preview}>
        {(plan) =>
          plan.sql === null ? (
            <Notice tone="info" detail="The server already has these values." />
          ) : (
            <>
              <Differences before={plan.before} after={plan.after} unset="not altered" />
              <CodeBlock label="SQL to run" text={plan.sql} />
              <Text size="sm" c="dimmed">
                Applies to every database, with no restart and no lock on any table. The reload also loads any other
                edit that is waiting in the server's configuration files.
              </Text>
            </>
          )
        }
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={apply.error ?? undo.error} />
    </Dialog>
  );
}
