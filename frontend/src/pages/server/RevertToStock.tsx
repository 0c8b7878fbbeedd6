import { Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import { ChecklistLine } from "./ChecklistLine";

function Checklist({ checklist }: { checklist: Schemas["RevertChecklist"] }): ReactNode {
  const { items, unchecked } = checklist;
  const ifEmpty = unchecked.length
    ? "pgvac found nothing, but could not check everything."
    : "The server is ready to revert.";
  return (
    <>
      <Text size="sm">
        <strong>
          {items.length ? `${plural(items.length, "step is", "steps are")} needed before reverting.` : ifEmpty}
        </strong>{" "}
        pgvac checked <Time at={checklist.checked_at} />. Check each standby too: it has its own configuration files.
      </Text>
      {items.map(({ kind, database, detail, consequence, sql }, position) => (
        <Stack key={`${kind} ${database} ${detail}`} gap={4}>
          <ChecklistLine number={position + 1} database={database} detail={detail} note={consequence} />
          {sql && <CodeBlock label={`SQL of step ${position + 1}`} text={sql} />}
        </Stack>
      ))}
      {unchecked.map((reason) => (
        <Notice key={reason.detail} tone="warning" {...reason} />
      ))}
    </>
  );
}

export function RevertToStock(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const check = api.useMutation("post", "/api/v1/servers/{server_id}/way-back");
  const button = (
    <RoleButton size="xs" variant="default" loading={check.isPending} onClick={() => check.mutate({ params })}>
      {check.data ? "Check again" : "Check now"}
    </RoleButton>
  );
  return (
    <Panel title="Reverting to stock PostgreSQL" aside={button}>
      <Stack gap="sm">
        {check.data ? (
          <Checklist checklist={check.data} />
        ) : (
          <Text size="sm" c="dimmed">
            Stock PostgreSQL can use this data directory once you remove the parallel autovacuum setting, its storage
            parameter and extension pgvac. Before pg_upgrade or a dump, also remove any grants on the patched views, and
            any objects built on them. The check reads every database and lists what to remove, with the SQL. It changes
            nothing.
          </Text>
        )}
        <ErrorNotice error={check.error} />
      </Stack>
    </Panel>
  );
}
