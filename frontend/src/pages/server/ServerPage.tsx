import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { RecordingNotice } from "@/features/servers/RecordingNotice";
import { flavour } from "@/features/servers/ServerState";
import { useServer } from "@/features/servers/useServer";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { WayBack } from "./RevertToStock";
import { ServerSettings } from "./ServerSettings";

export function ServerPage(): ReactNode {
  const { capabilities, recording, address } = useServer();
  return (
    <>
      <PageHeader
        title="Server"
        answer={capabilities ? `${flavour(capabilities)}, at ${address}.` : "Not reached yet."}
      />
      <ServerSettings />
      {recording && (
        <Panel title="The record of runs">
          {recording.state === "on" && (
            <Text size="sm">
              Every vacuum is recorded, however short. pgvac reads the record through its extension in database{" "}
              <strong>{recording.database}</strong>.
            </Text>
          )}
          <RecordingNotice />
        </Panel>
      )}
      {capabilities && capabilities.features.length > 0 && <WayBack />}
    </>
  );
}
