import { Group, Text, Tooltip } from "@mantine/core";
import { Fragment, type ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { TextLink } from "@/ui/TextLink";

type Relation = Schemas["Relation"];

const REFETCH_MS = 5000;
// The groups are shown in this order.
const LABELS: [Relation["role"], certain: string, uncertain: string][] = [
  ["primary", "Standby of", "Possibly a standby of"],
  ["upstream_standby", "Cascades from", "Possibly cascades from"],
  ["publisher", "Subscribes to", "Possibly subscribes to"],
  ["standby", "Streams to", "Possibly streams to"],
  ["subscriber", "Publishes to", "Possibly publishes to"],
  ["duplicate", "Also monitored as", "Possibly also monitored as"],
  ["copy", "Shares its system identifier with", "Possibly shares its system identifier with"],
];

function RelationGroup({ label, relations }: { label: string; relations: Relation[] }): ReactNode {
  if (relations.length === 0) return null;
  return (
    <Text size="sm" miw={0}>
      <Text span inherit c="dimmed">
        {label}{" "}
      </Text>
      {relations.map(({ other, evidence }, index) => (
        <Fragment key={other.id}>
          {index > 0 && ", "}
          <Tooltip label={evidence}>
            <TextLink underline="always" to="/servers/$serverId/overview" params={{ serverId: other.id }}>
              <span style={{ overflowWrap: "anywhere" }}>{other.name}</span>
            </TextLink>
          </Tooltip>
        </Fragment>
      ))}
    </Text>
  );
}

/** Names the monitored servers that one server replicates from or to. Each name's tooltip gives the evidence. */
export function RelatedServers({ serverId }: { serverId: string }): ReactNode {
  const topology = api.useQuery("get", "/api/v1/topology", {}, { refetchInterval: REFETCH_MS, staleTime: REFETCH_MS });
  const relations = topology.data?.items.filter((relation) => relation.server_id === serverId) ?? [];
  if (relations.length === 0) return null;
  const select = (role: Relation["role"], certain: boolean): Relation[] =>
    relations.filter((relation) => relation.role === role && relation.certain === certain);
  return (
    <Group gap="2px 20px" role="group" aria-label="Related servers">
      {LABELS.map(([role, certain, uncertain]) => (
        <Fragment key={role}>
          <RelationGroup label={certain} relations={select(role, true)} />
          <RelationGroup label={uncertain} relations={select(role, false)} />
        </Fragment>
      ))}
    </Group>
  );
}
