import { Button, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";

function Checklist({ found }: { found: Schemas["RevertChecklist"] }): ReactNode {
  const { items, unchecked } = found;
  const nothing = unchecked.length ? "Nothing was found where pgvac could look." : "Nothing is in the way.";
  return (
    <>
      <Text size="sm">
        <strong>{items.length ? `${plural(items.length, "thing")} must go first.` : nothing}</strong> Checked{" "}
        <Time at={found.checked_at} />. Check each standby too: it has its own configuration files.
      </Text>
      {items.map(({ kind, database, detail, consequence, sql }, position) => (
        <Stack key={`${kind} ${database} ${detail}`} gap={4}>
          <Text size="sm" style={{ overflowWrap: "anywhere" }}>
            {position + 1}.{" "}
            {database && (
              <>
                In <strong>{database}</strong>:{" "}
              </>
            )}
            {detail}{" "}
            <Text span inherit c="dimmed">
              {consequence}
            </Text>
          </Text>
          {sql && <CodeBlock label={`SQL of step ${position + 1}`} text={sql} />}
        </Stack>
      ))}
      {unchecked.map((reason) => (
        <Notice key={reason.detail} tone="warning" {...reason} />
      ))}
    </>
  );
}

export function WayBack(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const check = api.useMutation("post", "/api/v1/servers/{server_id}/way-back");
  const button = useHasRole("operator") && (
    <Button size="xs" variant="default" loading={check.isPending} onClick={() => check.mutate({ params })}>
      {check.data ? "Check again" : "Check now"}
    </Button>
  );
  return (
    <Panel title="Going back to stock binaries" aside={button}>
      <Stack gap="sm">
        {check.data ? (
          <Checklist found={check.data} />
        ) : (
          <Text size="sm" c="dimmed">
            The data stays as it is, but the parallel autovacuum setting, its reloption and the extension must go first.
            Before pg_upgrade or a dump, so must any grants on the patched views and any objects built on them. An
            operator's check reads every database and lists what this server has, with the SQL. It changes nothing.
          </Text>
        )}
        <Failure error={check.error} />
      </Stack>
    </Panel>
  );
}
