import { Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, reread, type Schemas, unwrap } from "@/api/client";
import { ActionDialog } from "@/features/ActionDialog";
import { useServers } from "@/features/servers/useServer";
import { DurationField, type Hours, hoursFromNow } from "@/ui/forms/DurationField";
import { SelectField, TextField } from "@/ui/forms/fields";
import { useRules } from "./useRules";
import { type Rule, ruleName } from "./words";

/** The alerts to silence. A missing field stands for every server, or every rule. */
export type Scope = Partial<Pick<Schemas["AlertView"], "server_id" | "rule">>;

export function SilenceDialog({ scope, onClose }: { scope: Scope; onClose: () => void }): ReactNode {
  const servers = useServers();
  const rules = useRules() ?? [];
  const [serverId, setServerId] = useState(scope.server_id ?? null);
  const [rule, setRule] = useState(scope.rule ?? null);
  const [hours, setHours] = useState<Hours>(1);
  const [reason, setReason] = useState("");
  async function silence(): Promise<void> {
    const body = { server_id: serverId, rule, reason, until: hoursFromNow(hours) };
    await unwrap(http.POST("/api/v1/alerts/silences", { body }));
    await reread("/alerts");
  }
  return (
    <ActionDialog title="Silence alerts" label="Silence" act={silence} onClose={onClose}>
      <Text size="sm">
        A silenced alert is listed here, but is not sent. If it is still firing when the silence ends, it is sent then.
      </Text>
      <TextField
        name="reason"
        label="Reason"
        required
        data-autofocus
        maxLength={500}
        value={reason}
        onChange={setReason}
      />
      <SelectField<string | null>
        name="server_id"
        label="Server"
        choices={[[null, "Every server"], ...servers.map(({ id, name }) => [id, name] as const)]}
        value={serverId}
        onChange={setServerId}
      />
      <SelectField<Rule | null>
        name="rule"
        label="Rule"
        choices={[[null, "Every rule"], ...rules.map(({ id }) => [id, ruleName(id)] as const)]}
        value={rule}
        onChange={setRule}
      />
      <DurationField name="until" label="For" choices={[1, 4, 24, 168, 720]} value={hours} onChange={setHours} />
    </ActionDialog>
  );
}
