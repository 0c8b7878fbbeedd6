import { Box, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, unwrap } from "@/api/client";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { RoleButton } from "@/features/RoleButton";
import { confirmDone } from "@/ui/confirmDone";
import { Notice } from "@/ui/Notice";
import { useServer, useServerId } from "./useServer";

function ExtensionDialog({ onClose }: { onClose: () => void }): ReactNode {
  return (
    <PreviewDialog
      title="Create extension pgvac"
      label="Create"
      size={560}
      needs="admin"
      onClose={onClose}
      request={{ params: { path: { server_id: useServerId() } } }}
      loadPreview={(request) => unwrap(http.POST("/api/v1/servers/{server_id}/extension/preview", request))}
      describe={({ database }) => ({
        summary: (
          <Text size="sm">
            The extension lets pgvac read the server's run history, and change the speed of a running vacuum. It goes
            into database <strong>{database}</strong>, and serves the whole server from there.
          </Text>
        ),
        locking: "It adds the schema pgvac and locks no table. Drop it before reverting to stock PostgreSQL.",
      })}
      apply={async (request) => {
        await unwrap(http.POST("/api/v1/servers/{server_id}/extension", request));
        confirmDone("The extension was created.");
        onClose();
      }}
    />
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
              <RoleButton needs="admin" size="xs" variant="default" onClick={() => setCreating(true)}>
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
