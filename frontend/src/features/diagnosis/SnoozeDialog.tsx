import { NativeSelect, Text, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread } from "@/api/client";
import { Failure } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { Dialog } from "@/ui/Dialog";

const HOURS = { "1 hour": 1, "1 day": 24, "1 week": 168, "30 days": 720, "1 year": 8760 };

interface Props {
  findingId: string;
  title: string;
  onClose: () => void;
}

export function SnoozeDialog({ findingId, title, onClose }: Props): ReactNode {
  const path = { server_id: useServerId(), finding_id: findingId };
  const [reason, setReason] = useState("");
  const [hours, setHours] = useState(24);
  const snooze = api.useMutation("put", "/api/v1/servers/{server_id}/findings/{finding_id}/snooze", {
    onSuccess: () => reread("/findings").then(onClose),
  });
  const onSubmit = (): void =>
    snooze.mutate({
      params: { path },
      body: { reason, until: new Date(Date.now() + hours * 3_600_000).toISOString() },
    });
  return (
    <Dialog
      title="Snooze the finding"
      onClose={onClose}
      submit={{ label: "Snooze", busy: snooze.isPending, disabled: !reason.trim(), onSubmit }}
    >
      <Text size="sm" style={{ overflowWrap: "anywhere" }}>
        {title}
      </Text>
      <TextInput
        label="Reason"
        data-autofocus
        maxLength={500}
        value={reason}
        onChange={(event) => setReason(event.currentTarget.value)}
      />
      <NativeSelect
        label="For"
        description="It wakes sooner if it becomes critical."
        data={Object.entries(HOURS).map(([label, value]) => ({ label, value: String(value) }))}
        value={String(hours)}
        onChange={(event) => setHours(Number(event.currentTarget.value))}
      />
      <Failure error={snooze.error} />
    </Dialog>
  );
}
