import { Box, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { useServer } from "./useServer";

const NEEDS_ADMIN = { detail: "This needs the admin role.", hint: "A superuser can also run the SQL in psql." };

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
      error={create.error}
      submit={{
        label: "Create",
        busy: create.isPending,
        whyDisabled: obstacle
          ? "The extension cannot be created from here."
          : !preview.data && "The SQL has not loaded yet.",
        onSubmit: () => create.mutate(request),
      }}
    >
      <Loaded query={preview}>
        {({ sql, database }) => (
          <>
            <Text size="sm">
              The extension lets pgvac read the server's run history, and change the speed of a running vacuum. It goes
              into database <strong>{database}</strong>, and serves the whole server from there.
            </Text>
            <CodeBlock label="SQL to run" text={sql} />
            <Text size="sm" c="dimmed">
              The action role must be a superuser. This adds schema pgvac and locks no table. Drop the extension before
              reverting to stock PostgreSQL.
            </Text>
          </>
        )}
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
    </Dialog>
  );
}

/** Explains why the list of runs is incomplete, and offers to create the extension if that would help. */
export function RecordingNotice(): ReactNode {
  const { recording } = useServer();
  const [isCreating, setCreating] = useState(false);
  return (
    <>
      {recording?.reason && (
        <Notice tone={recording.state === "failed" ? "warning" : "info"} {...recording.reason}>
          {recording.state === "no_extension" && (
            <Box>
              <RoleButton size="xs" variant="default" onClick={() => setCreating(true)}>
                Create the extension
              </RoleButton>
            </Box>
          )}
        </Notice>
      )}
      {isCreating && <ExtensionDialog onClose={() => setCreating(false)} />}
    </>
  );
}
