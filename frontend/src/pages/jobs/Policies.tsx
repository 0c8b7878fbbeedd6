import { Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Asking } from "@/features/Asking";
import { EditedTables } from "@/features/changes/batches";
import { TuneDialog } from "@/features/changes/TuneDialog";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { describeSelection } from "@/features/tables/SelectionForm";
import { count, plural } from "@/lib/format";
import { Empty, Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";

type Policy = Schemas["Policy"];

function PolicyCard({ policy, onEdit }: { policy: Policy; onEdit: () => void }): ReactNode {
  const { name, compliance } = policy;
  const params = { path: { server_id: policy.server_id, policy_id: policy.id } };
  const remove = api.useMutation("delete", "/api/v1/servers/{server_id}/policies/{policy_id}", {
    onSuccess: () => reread("/policies"),
  });
  const drift = compliance?.drift.map((one) => ({ ...one, before: one.found, after: one.wanted })) ?? [];
  return (
    <Paper component="article" withBorder p="md" aria-label={name}>
      <Stack gap="xs" style={{ overflowWrap: "anywhere" }}>
        <Group gap="xs">
          <Title order={2}>{name}</Title>
          {!compliance ? (
            <Tag>Not checked yet</Tag>
          ) : compliance.drifted ? (
            <Tag tone="caution">
              {count(compliance.drifted)} of {plural(compliance.covered, "table")} drifted
            </Tag>
          ) : (
            <Tag tone={compliance.covered ? "good" : "plain"}>In force on {plural(compliance.covered, "table")}</Tag>
          )}
          {!policy.enforce && <Tag>Only reports</Tag>}
          {policy.configured && <Tag>From the configuration file</Tag>}
          {useHasRole("operator") && !policy.configured && (
            <Group gap="xs" ml="auto">
              <Button size="xs" variant="default" onClick={onEdit}>
                Edit
              </Button>
              <Asking label="Remove" title={`Remove ${name}?`} danger act={() => remove.mutateAsync({ params })}>
                Its tables keep the values that they have. Each change that it made can be undone from the audit trail.
              </Asking>
            </Group>
          )}
        </Group>
        <Text size="sm" c="dimmed">
          {describeSelection(policy.selection)}.
        </Text>
        <Text ff="monospace" size="xs" style={{ whiteSpace: "pre-line" }}>
          {Object.entries(policy.edits)
            .map(([option, text]) => (text === null ? `${option} unset` : `${option} = ${text}`))
            .join("\n")}
        </Text>
        {drift.length > 0 && <EditedTables label={`Drift from ${name}`} rows={drift} />}
      </Stack>
    </Paper>
  );
}

export function Policies(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/policies", { params });
  const [editing, setEditing] = useState<Policy | true | null>(null);
  return (
    <Stack gap="sm">
      {useHasRole("operator") && (
        <Button ml="auto" onClick={() => setEditing(true)}>
          New policy
        </Button>
      )}
      <Loaded query={query}>
        {({ items }) =>
          items.length ? (
            items.map((policy) => <PolicyCard key={policy.id} policy={policy} onEdit={() => setEditing(policy)} />)
          ) : (
            <Panel>
              <Empty title="No policies">
                A policy keeps settings in force on a set of tables, new partitions too.
              </Empty>
            </Panel>
          )
        }
      </Loaded>
      {editing && <TuneDialog policy={editing} onClose={() => setEditing(null)} />}
    </Stack>
  );
}
