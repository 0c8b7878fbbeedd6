import { Group, Paper, Stack, Text, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ConfirmButton } from "@/features/ConfirmButton";
import { EditedTables } from "@/features/changes/batches";
import { TuneDialog } from "@/features/changes/TuneDialog";
import { Loaded } from "@/features/Loaded";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { Coverage, hasLostAllTables } from "@/features/tables/Coverage";
import { count, plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { Empty, Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";

type Policy = Schemas["PolicyView"];

function ComplianceTag({ policy }: { policy: Policy }): ReactNode {
  const { compliance } = policy;
  if (hasLostAllTables(policy)) return <Tag tone="caution">Its tables are gone</Tag>;
  if (!compliance) return <Tag>Not checked yet</Tag>;
  if (compliance.covered === 0) return <Tag tone="caution">No table matches</Tag>;
  if (compliance.drifted === 0) return <Tag tone="good">In force on {plural(compliance.covered, "table")}</Tag>;
  return (
    <Tag tone="caution">
      {count(compliance.drifted)} of {plural(compliance.covered, "table")} drifted
    </Tag>
  );
}

function PolicyCard({ policy, onEdit }: { policy: Policy; onEdit: () => void }): ReactNode {
  const { name, compliance } = policy;
  const isOperator = useHasRole("operator");
  const params = { path: { server_id: policy.server_id, policy_id: policy.id } };
  const remove = api.useMutation("delete", "/api/v1/servers/{server_id}/policies/{policy_id}", {
    onSuccess: () => reread("/policies"),
  });
  const drift = compliance?.drift.map((entry) => ({ ...entry, before: entry.found, after: entry.wanted })) ?? [];
  return (
    <Paper component="article" withBorder p="md" aria-label={name}>
      <Stack gap="xs" style={{ overflowWrap: "anywhere" }}>
        <Group gap="xs">
          <Title order={2}>{name}</Title>
          <ComplianceTag policy={policy} />
          {!policy.enforce && <Tag>Only reports</Tag>}
          {policy.configured ? (
            <Tag>From the configuration file</Tag>
          ) : (
            <Group gap="xs" ml="auto">
              <RoleButton size="xs" variant="default" onClick={onEdit}>
                Edit
              </RoleButton>
              {isOperator && (
                <ConfirmButton
                  label="Remove"
                  title={`Remove ${name}?`}
                  danger
                  act={() => remove.mutateAsync({ params })}
                >
                  The tables keep the values that they have. You can undo the policy's changes from the audit trail.
                </ConfirmButton>
              )}
            </Group>
          )}
        </Group>
        <Coverage saved={policy} />
        {compliance?.selection_problem && !hasLostAllTables(policy) && (
          <Notice tone={compliance.covered ? "info" : "warning"} {...compliance.selection_problem} />
        )}
        <Text ff="monospace" size="xs" style={{ whiteSpace: "pre-line" }}>
          {Object.entries(policy.edits)
            .map(([option, text]) => (text === null ? `${option} not set` : `${option} = ${text}`))
            .join("\n")}
        </Text>
        {drift.length > 0 && !hasLostAllTables(policy) && (
          <>
            <Text size="sm" c="dimmed">
              These tables have other values.{" "}
              {policy.enforce ? "pgvac corrects them where it can." : "pgvac only reports them."}
            </Text>
            <EditedTables label={`Drift from ${name}`} rows={drift} />
          </>
        )}
      </Stack>
    </Paper>
  );
}

export function Policies(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const policies = api.useQuery("get", "/api/v1/servers/{server_id}/policies", { params });
  const [editing, setEditing] = useState<Policy | "new" | null>(null);
  return (
    <Stack gap="sm">
      <RoleButton ml="auto" onClick={() => setEditing("new")}>
        New policy
      </RoleButton>
      <Loaded query={policies}>
        {({ items }) =>
          items.length ? (
            items.map((policy) => <PolicyCard key={policy.id} policy={policy} onEdit={() => setEditing(policy)} />)
          ) : (
            <Panel>
              <Empty title="No policies">
                A policy keeps storage parameters in force on a set of tables, including partitions added later.
              </Empty>
            </Panel>
          )
        }
      </Loaded>
      {editing && <TuneDialog policy={editing === "new" || editing} onClose={() => setEditing(null)} />}
    </Stack>
  );
}
