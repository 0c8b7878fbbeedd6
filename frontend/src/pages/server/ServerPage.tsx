import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { RecordingNotice } from "@/features/server/RecordingNotice";
import { flavour } from "@/features/server/ServerState";
import { useServer } from "@/features/server/useServer";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { ServerSettings } from "./ServerSettings";
import { WayBack } from "./WayBack";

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
