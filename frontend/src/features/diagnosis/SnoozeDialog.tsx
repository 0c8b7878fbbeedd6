import { Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, reread, unwrap } from "@/api/client";
import { ActionDialog } from "@/features/ActionDialog";
import { useServerId } from "@/features/servers/useServer";
import { DurationField, type Hours, hoursFromNow } from "@/ui/forms/DurationField";
import { TextField } from "@/ui/forms/fields";

interface Props {
  findingId: string;
  title: string;
  onClose: () => void;
}

export function SnoozeDialog({ findingId, title, onClose }: Props): ReactNode {
  const path = { server_id: useServerId(), finding_id: findingId };
  const [reason, setReason] = useState("");
  const [hours, setHours] = useState<Hours>(24);
  async function snooze(): Promise<void> {
    const body = { reason, until: hoursFromNow(hours) };
    await unwrap(http.PUT("/api/v1/servers/{server_id}/findings/{finding_id}/snooze", { params: { path }, body }));
    await reread("/findings");
  }
  return (
    <ActionDialog title="Snooze the finding" label="Snooze" act={snooze} onClose={onClose}>
      <Text size="sm" style={{ overflowWrap: "anywhere" }}>
        {title}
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
      <DurationField
        name="until"
        label="For"
        description="The finding comes back sooner if it becomes critical."
        choices={[1, 24, 168, 720, 8760]}
        value={hours}
        onChange={setHours}
      />
    </ActionDialog>
  );
}
