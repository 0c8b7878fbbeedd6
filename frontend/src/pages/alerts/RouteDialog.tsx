import { Checkbox, Group, MultiSelect } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, reread, type Schemas, unwrap } from "@/api/client";
import { ActionDialog } from "@/features/ActionDialog";
import { useServers } from "@/features/servers/useServer";
import { SelectField, TextField } from "@/ui/forms/fields";
import { type Choices, choicesOf } from "@/ui/forms/Select";
import { EMPTY_RECEIVER, ReceiverFields, type ReceiverKind, receiverOf } from "./ReceiverFields";
import { KINDS, RULES, type Rule, serverName } from "./words";

/** Adds or edits an alert route, which says which alerts are sent where. */
export function RouteDialog({ route, onClose }: { route?: Schemas["AlertRoute"]; onClose: () => void }): ReactNode {
  const servers = useServers();
  const [name, setName] = useState(route?.name ?? "");
  // Null keeps the route's receiver, whose secrets the API never returns.
  const [kind, setKind] = useState<ReceiverKind | null>(route ? null : "slack");
  const [receiverDraft, setReceiverDraft] = useState(EMPTY_RECEIVER);
  const [rules, setRules] = useState<string[]>(route?.rules ?? Object.keys(RULES));
  const [minSeverity, setMinSeverity] = useState(route?.least_severity ?? "warning");
  const [serverIds, setServerIds] = useState(route?.server_ids ?? []);
  async function save(): Promise<void> {
    const body = { name, rules: rules as Rule[], least_severity: minSeverity, server_ids: serverIds };
    const receiver = kind && receiverOf(kind, receiverDraft);
    const params = route && { path: { route_id: route.id } };
    if (params) await unwrap(http.PUT("/api/v1/alerts/routes/{route_id}", { params, body: { ...body, receiver } }));
    else if (receiver) await unwrap(http.POST("/api/v1/alerts/routes", { body: { ...body, receiver } }));
    await reread("/alerts");
  }
  const unchangedReceiver: Choices<null> = route ? [[null, `As before: ${KINDS[route.kind]} to ${route.to}`]] : [];
  // A route may still name a server that has been removed.
  const selectableIds = new Set([...servers.map(({ id }) => id), ...serverIds]);
  return (
    <ActionDialog
      title={route ? "Edit the route" : "Add a route"}
      size={560}
      onClose={onClose}
      label="Save"
      act={save}
      whyDisabled={rules.length === 0 && "Choose at least one rule."}
    >
      <TextField name="name" label="Name" required data-autofocus value={name} onChange={setName} />
      <SelectField<ReceiverKind | null>
        name="receiver.kind"
        label="Send by"
        choices={[...unchangedReceiver, ...choicesOf(KINDS)]}
        value={kind}
        onChange={(chosen) => {
          setKind(chosen);
          setReceiverDraft(EMPTY_RECEIVER);
        }}
      />
      {kind && <ReceiverFields key={kind} kind={kind} draft={receiverDraft} onChange={setReceiverDraft} />}
      <Checkbox.Group label="Rules" value={rules} onChange={setRules}>
        <Group mt={6} gap="sm">
          {choicesOf(RULES).map(([rule, label]) => (
            <Checkbox key={rule} value={rule} label={label} />
          ))}
        </Group>
      </Checkbox.Group>
      <SelectField
        name="least_severity"
        label="Severity"
        choices={choicesOf({ warning: "Warning and critical", critical: "Critical only" })}
        value={minSeverity}
        onChange={setMinSeverity}
      />
      <MultiSelect
        label="Servers"
        placeholder={serverIds.length ? undefined : "Every server"}
        searchable
        data={[...selectableIds].map((id) => ({ value: id, label: serverName(servers, id) }))}
        value={serverIds}
        onChange={setServerIds}
      />
    </ActionDialog>
  );
}
