import { Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { Dialog } from "@/ui/forms/Dialog";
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
  const snooze = api.useMutation("put", "/api/v1/servers/{server_id}/findings/{finding_id}/snooze", {
    onSuccess: () => reread("/findings").then(onClose),
  });
  const onSubmit = (): void => snooze.mutate({ params: { path }, body: { reason, until: hoursFromNow(hours) } });
  return (
    <Dialog
      title="Snooze the finding"
      onClose={onClose}
      error={snooze.error}
      submit={{ label: "Snooze", busy: snooze.isPending, onSubmit }}
    >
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
    </Dialog>
  );
}
