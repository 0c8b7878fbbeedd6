import { Checkbox, Group, MultiSelect, NativeSelect, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { serversQuery } from "@/api/stream";
import { Failure } from "@/features/Loaded";
import { Dialog } from "@/ui/Dialog";
import { BLANK, type Kind, ReceiverFields, receiverOf } from "./ReceiverFields";
import { choices, KINDS, RULES, type Rule, serverName } from "./words";

type Route = Schemas["AlertRoute"];

export function RouteDialog({ route, onClose }: { route?: Route; onClose: () => void }): ReactNode {
  const servers = useQuery(serversQuery()).data?.items ?? [];
  const [name, setName] = useInputState(route?.name ?? "");
  const [kind, setKind] = useState<Kind | "">(route ? "" : "slack");
  const [draft, setDraft] = useState(BLANK);
  const [rules, setRules] = useState<string[]>(route?.rules ?? Object.keys(RULES));
  const [severity, setSeverity] = useInputState<Route["least_severity"]>(route?.least_severity ?? "warning");
  const [serverIds, setServerIds] = useState(route?.server_ids ?? []);
  const done = { onSuccess: () => reread("/alerts").then(onClose) };
  const add = api.useMutation("post", "/api/v1/alerts/routes", done);
  const edit = api.useMutation("put", "/api/v1/alerts/routes/{route_id}", done);
  const onSubmit = (): void => {
    const choice = { name, rules: rules as Rule[], least_severity: severity, server_ids: serverIds };
    const receiver = kind ? receiverOf(kind, draft) : null;
    if (route) edit.mutate({ params: { path: { route_id: route.id } }, body: { ...choice, receiver } });
    else if (receiver) add.mutate({ body: { ...choice, receiver } });
  };
  const known = [...new Set([...servers.map(({ id }) => id), ...serverIds])];
  return (
    <Dialog
      title={route ? "Edit the route" : "Add a route"}
      size={560}
      onClose={onClose}
      submit={{ label: "Save", onSubmit, busy: add.isPending || edit.isPending, disabled: !rules.length }}
    >
      <TextInput label="Name" required withAsterisk={false} data-autofocus value={name} onChange={setName} />
      <NativeSelect
        label="Send by"
        data={choices({ ...(route && { "": `As before: ${KINDS[route.kind]} to ${route.to}` }), ...KINDS })}
        value={kind}
        onChange={({ target }) => {
          setKind(target.value as Kind | "");
          setDraft(BLANK);
        }}
      />
      {kind && <ReceiverFields kind={kind} draft={draft} onChange={setDraft} />}
      <Checkbox.Group label="Rules" value={rules} onChange={setRules}>
        <Group mt={6} gap="sm">
          {choices(RULES).map(({ value, label }) => (
            <Checkbox key={value} value={value} label={label} />
          ))}
        </Group>
      </Checkbox.Group>
      <NativeSelect
        label="Severity"
        data={choices({ warning: "Warning and critical", critical: "Critical only" })}
        value={severity}
        onChange={setSeverity}
      />
      <MultiSelect
        label="Servers"
        placeholder={serverIds.length ? undefined : "Every server"}
        searchable
        data={known.map((id) => ({ value: id, label: serverName(servers, id) }))}
        value={serverIds}
        onChange={setServerIds}
      />
      <Failure error={add.error ?? edit.error} />
    </Dialog>
  );
}
