import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { RecordingNotice } from "@/features/servers/RecordingNotice";
import { describeVersion } from "@/features/servers/ServerState";
import { useServer } from "@/features/servers/useServer";
import { Notice } from "@/ui/Notice";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { RevertToStock } from "./RevertToStock";
import { ServerSettings } from "./ServerSettings";
import { SwapCheck } from "./SwapCheck";

const PATCHED_MAJOR = 18;

export function ServerPage(): ReactNode {
  const { capabilities, provider, recording, address } = useServer();
  const isPatched = Boolean(capabilities?.features.length);
  const isSelfHosted = !provider || provider.id === "patroni" || provider.id === "cloudnativepg";
  const canSwap = isSelfHosted && Math.floor((capabilities?.version_num ?? 0) / 10_000) === PATCHED_MAJOR;
  return (
    <>
      <PageHeader
        title="Server"
        answer={capabilities && `${describeVersion(capabilities, provider)}, at ${address}.`}
      />
      {provider?.note && <Notice tone="info" detail={provider.note} />}
      <ServerSettings />
      {recording && (
        <Panel title="Run history">
          {recording.state === "on" && (
            <Text size="sm">
              The server records every vacuum, however short. pgvac reads that history through its extension in database{" "}
              <strong>{recording.database}</strong>.
            </Text>
          )}
          <RecordingNotice />
        </Panel>
      )}
      {canSwap && <SwapCheck isPatched={isPatched} />}
      {isPatched && <RevertToStock />}
    </>
  );
}
