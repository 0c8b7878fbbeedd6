import type { ReactNode } from "react";
import { api } from "@/api/client";
import { RecordingNotice } from "@/features/servers/RecordingNotice";
import { useServer } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { Troubles } from "./Troubles";

/** Says where the runs come from, if some may be missing or someone has to act. */
export function SourceNotices(): ReactNode {
  const server = useServer();
  const params = { path: { server_id: server.id } };
  const following = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/log-folder",
    { params },
    { refetchInterval: 10_000 },
  ).data?.following;
  if (!following) return <RecordingNotice />;
  return (
    <>
      {server.recording?.state !== "unpatched" && <RecordingNotice />}
      {following.error ? (
        <Notice tone="warning" {...following.error} />
      ) : (
        <Notice
          tone="info"
          detail="pgvac imports the server log as it grows."
          hint={`${following.folder} has ${plural(following.files, "file")}.`}
        />
      )}
      <Troubles troubles={following.troubles} />
    </>
  );
}
