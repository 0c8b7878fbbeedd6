import { MultiSelect } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, reread, type Schemas, unwrap } from "@/api/client";
import { ActionDialog } from "@/features/ActionDialog";
import { useServers } from "@/features/servers/useServer";
import { SelectField, TextField } from "@/ui/forms/fields";
import { type Choices, choicesOf } from "@/ui/forms/Select";
import { EMPTY_RECEIVER, ReceiverFields, type ReceiverKind, receiverOf } from "./ReceiverFields";
import { useRules } from "./useRules";
import { KINDS, type Rule, ruleName, serverName } from "./words";

const OTHER_RULES = { critical: "Critical alerts", warning: "Warnings and critical alerts", none: "Nothing" };

/** Adds or edits an alert route, which says which alerts are sent where. */
export function RouteDialog({ route, onClose }: { route?: Schemas["AlertRoute"]; onClose: () => void }): ReactNode {
  const servers = useServers();
  const [name, setName] = useState(route?.name ?? "");
  // Null keeps the route's receiver, whose secrets the API never returns.
  const [kind, setKind] = useState<ReceiverKind | null>(route ? null : "slack");
  const [receiverDraft, setReceiverDraft] = useState(EMPTY_RECEIVER);
  const allRules = useRules();
  const [chosenRules, setChosenRules] = useState(route?.rules);
  const rules = chosenRules ?? allRules?.filter((rule) => rule.default).map(({ id }) => id) ?? [];
  const [otherRules, setOtherRules] = useState(route?.other_rules ?? "critical");
  const [minSeverity, setMinSeverity] = useState(route?.least_severity ?? "warning");
  const [serverIds, setServerIds] = useState(route?.server_ids ?? []);
  async function save(): Promise<void> {
    const body = { name, rules, other_rules: otherRules, least_severity: minSeverity, server_ids: serverIds };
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
      whyDisabled={
        allRules
          ? rules.length === 0 && otherRules === "none" && "Choose at least one rule."
          : "The rules are still loading."
      }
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
      <MultiSelect
        label="Rules"
        description="The route gets these rules' alerts, including their advice."
        searchable
        data={allRules?.map(({ id }) => ({ value: id, label: ruleName(id) }))}
        value={rules}
        onChange={(chosen) => setChosenRules(chosen as Rule[])}
      />
      <SelectField
        name="other_rules"
        label="From every other rule"
        choices={choicesOf(OTHER_RULES)}
        value={otherRules}
        onChange={setOtherRules}
      />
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
