import { NativeSelect, Text, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { serversQuery } from "@/api/stream";
import { Failure } from "@/features/Loaded";
import { Dialog } from "@/ui/Dialog";
import { choices, RULES, type Rule } from "./words";

const HOURS = { 1: "1 hour", 4: "4 hours", 24: "1 day", 168: "1 week", 720: "30 days" };

export type Scope = Partial<Pick<Schemas["AlertView"], "server_id" | "rule">>;

export function SilenceDialog({ scope, onClose }: { scope: Scope; onClose: () => void }): ReactNode {
  const servers = useQuery(serversQuery()).data?.items ?? [];
  const [serverId, setServerId] = useInputState(scope.server_id ?? "");
  const [rule, setRule] = useInputState<string>(scope.rule ?? "");
  const [hours, setHours] = useInputState("1");
  const [reason, setReason] = useInputState("");
  const add = api.useMutation("post", "/api/v1/alerts/silences", { onSuccess: () => reread("/alerts").then(onClose) });
  const onSubmit = (): void => {
    const until = new Date(Date.now() + Number(hours) * 3_600_000).toISOString();
    add.mutate({ body: { server_id: serverId || null, rule: rule ? (rule as Rule) : null, reason, until } });
  };
  return (
    <Dialog
      title="Silence alerts"
      onClose={onClose}
      submit={{ label: "Silence", onSubmit, busy: add.isPending, disabled: !reason.trim() }}
    >
      <Text size="sm">They are still listed here. One that is firing when the silence ends is sent then.</Text>
      <TextInput label="Reason" data-autofocus maxLength={500} value={reason} onChange={setReason} />
      <NativeSelect
        label="Server"
        data={[{ value: "", label: "Every server" }, ...servers.map(({ id, name }) => ({ value: id, label: name }))]}
        value={serverId}
        onChange={setServerId}
      />
      <NativeSelect label="Rule" data={choices({ "": "Every rule", ...RULES })} value={rule} onChange={setRule} />
      <NativeSelect label="For" data={choices(HOURS)} value={hours} onChange={setHours} />
      <Failure error={add.error} />
    </Dialog>
  );
}
