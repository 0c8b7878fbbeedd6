import { Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread } from "@/api/client";
import { Failure, Loaded } from "@/features/Loaded";
import { ExpirySelect, expiryIn, Notes, Terms } from "@/features/preview/parts";
import { useServer } from "@/features/servers/useServer";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { asBody, Differences, type Edits } from "./Differences";

interface Props {
  edits: Edits;
  onClose: () => void;
  onApplied: () => void;
}

/** Reviews a change to the server's own settings. */
export function SettingsDialog({ edits, onClose, onApplied }: Props): ReactNode {
  const server = useServer();
  const [hours, setHours] = useState(0);
  const params = { path: { server_id: server.id } };
  const body = asBody(edits);
  const preview = api.useQuery("post", "/api/v1/servers/{server_id}/settings/preview", { params, body }, { gcTime: 0 });
  const apply = api.useMutation("patch", "/api/v1/servers/{server_id}/settings", {
    onSuccess: async ({ note }) => {
      await Promise.all(["/settings", "/tables", "/changes"].map(reread));
      confirmDone(note ?? "The server already had these values.");
      onApplied();
    },
  });
  const obstacle = server.read_only ?? preview.data?.obstacle;
  return (
    <Dialog
      title="Review the change"
      size={640}
      onClose={onClose}
      submit={{
        label: "Apply",
        busy: apply.isPending,
        disabled: !preview.data?.sql || Boolean(obstacle),
        onSubmit: () => apply.mutate({ params, body: { ...body, expires_at: expiryIn(hours) } }),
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
              <Terms privilege={plan.privilege}>
                Applies to every database, with no lock on any table. The reload also loads any other edit that is
                waiting in the server's configuration files.
              </Terms>
              <Notes notes={plan.notes} />
              <details open={Boolean(obstacle)}>
                <Text component="summary" size="sm" mb={6} style={{ cursor: "pointer" }}>
                  If a provider or an operator owns the configuration
                </Text>
                <CodeBlock label="Configuration snippet" text={plan.snippet} />
              </details>
              {!obstacle && <ExpirySelect hours={hours} onChange={setHours} />}
            </>
          )
        }
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={apply.error} />
    </Dialog>
  );
}
