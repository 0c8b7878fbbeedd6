import { Box, Button, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure, Loaded } from "@/features/Loaded";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { useServer } from "./useServer";

const NEEDS_ADMIN = { detail: "Only an admin can create it from here.", hint: "A superuser can run the SQL." };

function ExtensionDialog({ onClose }: { onClose: () => void }): ReactNode {
  const server = useServer();
  const request = { params: { path: { server_id: server.id } } };
  const preview = api.useQuery("post", "/api/v1/servers/{server_id}/extension/preview", request, { gcTime: 0 });
  const create = api.useMutation("post", "/api/v1/servers/{server_id}/extension", {
    onSuccess: () => {
      confirmDone("The extension was created.");
      onClose();
    },
  });
  const obstacle = (useHasRole("admin") ? server.read_only : NEEDS_ADMIN) ?? preview.data?.obstacle;
  return (
    <Dialog
      title="Create extension pgvac"
      size={560}
      onClose={onClose}
      submit={{
        label: "Create",
        busy: create.isPending,
        disabled: !preview.data || Boolean(obstacle),
        onSubmit: () => create.mutate(request),
      }}
    >
      <Loaded query={preview}>
        {({ sql, database }) => (
          <>
            <Text size="sm">
              In database <strong>{database}</strong>, from where it serves the whole server. It shows the runs that the
              server has already recorded, and lets you change the speed of a running vacuum.
            </Text>
            <CodeBlock label="SQL to run" text={sql} />
            <Text size="sm" c="dimmed">
              Needs a superuser. It adds schema pgvac and locks no table. Drop it before going back to stock binaries.
            </Text>
          </>
        )}
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={create.error} />
    </Dialog>
  );
}

/** Says why not every run is listed, if that is so, and offers the extension where that is the reason. */
export function RecordingNotice(): ReactNode {
  const { recording } = useServer();
  const isOperator = useHasRole("operator");
  const [creating, setCreating] = useState(false);
  return (
    <>
      {recording?.reason && (
        <Notice tone={recording.state === "failed" ? "warning" : "info"} {...recording.reason}>
          {recording.state === "no_extension" && isOperator && (
            <Box>
              <Button size="xs" variant="default" onClick={() => setCreating(true)}>
                Create the extension
              </Button>
            </Box>
          )}
        </Notice>
      )}
      {creating && <ExtensionDialog onClose={() => setCreating(false)} />}
    </>
  );
}
