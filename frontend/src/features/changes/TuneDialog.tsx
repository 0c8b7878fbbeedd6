import { Button, Checkbox, Divider, Group, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { Failure, Loaded } from "@/features/Loaded";
import { ExpirySelect, expiryIn } from "@/features/preview/parts";
import { useServer } from "@/features/servers/useServer";
import { type Selection, SelectionForm } from "@/features/tables/SelectionForm";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { BatchPlan, BatchResults } from "./batches";
import { asBody, type Edits } from "./Differences";
import { EditsForm } from "./EditsForm";
import { UndoBatchDialog } from "./UndoDialog";

interface Props {
  selection?: Selection;
  /** The one to edit, or true for a new one. */
  policy?: Schemas["Policy"] | true;
  onClose: () => void;
}

/** Sets reloptions on many tables, once or as a policy. */
export function TuneDialog({ selection = {}, policy, onClose }: Props): ReactNode {
  const server = useServer();
  const old = policy === true ? undefined : policy;
  const [draft, setDraft] = useState<{ selection: Selection; edits: Edits }>(old ?? { selection, edits: {} });
  const [lasting, setLasting] = useState(Boolean(policy));
  const [name, setName] = useState(old?.name ?? "");
  const [enforce, setEnforce] = useState(old?.enforce ?? server.read_only === null);
  const [cancel, setCancel] = useState(false);
  const [hours, setHours] = useState(0);
  const [undoing, setUndoing] = useState(false);
  const [settled] = useDebouncedValue(draft, 400);
  const path = { server_id: server.id };
  const asked = { selection: settled.selection, ...asBody(settled.edits) };
  const body = { ...asked, cancel_autovacuum: cancel };
  const enabled = Object.keys(settled.edits).length > 0;
  const preview = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/batches/preview",
    { params: { path }, body },
    { placeholderData: keepPreviousData, gcTime: 0, enabled },
  );
  const apply = api.useMutation("post", "/api/v1/servers/{server_id}/batches", {
    onSuccess: () => Promise.all([reread("/tables"), reread("/changes")]),
  });
  const saved = {
    onSuccess: async () => {
      await reread("/policies");
      confirmDone("The policy was saved.");
      onClose();
    },
  };
  const add = api.useMutation("post", "/api/v1/servers/{server_id}/policies", saved);
  const edit = api.useMutation("put", "/api/v1/servers/{server_id}/policies/{policy_id}", saved);
  if (apply.data && undoing) return <UndoBatchDialog batchId={apply.data.batch_id} onClose={onClose} />;
  if (apply.data) {
    return (
      <BatchResults rows={apply.data.items} verb="changed" onClose={onClose}>
        {apply.data.items.some(({ state }) => state === "applied") && (
          <Button variant="default" onClick={() => setUndoing(true)}>
            Undo all
          </Button>
        )}
      </BatchResults>
    );
  }
  const shown = enabled && settled === draft && !preview.isPlaceholderData && !preview.isPending;
  const readOnly = lasting && !enforce ? null : server.read_only;
  const onSubmit = (): void => {
    // By id, so that a table which has come to match since the preview is left alone.
    const previewed = { tables: preview.data?.tables.map(({ table }) => table.id) };
    if (!lasting)
      apply.mutate({ params: { path }, body: { ...body, selection: previewed, expires_at: expiryIn(hours) } });
    else if (old) edit.mutate({ params: { path: { ...path, policy_id: old.id } }, body: { ...asked, name, enforce } });
    else add.mutate({ params: { path }, body: { ...asked, name, enforce } });
  };
  return (
    <Dialog
      title={old ? "Edit the policy" : policy ? "New policy" : "Tune many tables"}
      size={720}
      onClose={onClose}
      submit={{
        label: lasting ? "Save the policy" : "Apply",
        busy: apply.isPending || add.isPending || edit.isPending,
        // A policy may be for tables that do not exist yet, or for more than a preview takes.
        disabled: !shown || readOnly !== null || (lasting ? name.trim() === "" : !preview.data?.sql || preview.isError),
        onSubmit,
      }}
    >
      <SelectionForm value={draft.selection} onChange={(next) => setDraft({ ...draft, selection: next })} />
      <EditsForm edits={draft.edits} onChange={(edits) => setDraft({ ...draft, edits })} />
      {enabled && (
        <>
          <Divider />
          <Loaded query={preview}>
            {(plan) => <BatchPlan plan={plan} cancel={cancel} onCancel={lasting ? undefined : setCancel} />}
          </Loaded>
        </>
      )}
      <Divider />
      {!policy && (
        <Checkbox
          label="Keep it in force, as a policy"
          description={`It then covers new partitions${draft.selection.tables?.length ? "" : " and new tables that match"}.`}
          checked={lasting}
          onChange={(event) => setLasting(event.currentTarget.checked)}
        />
      )}
      {lasting ? (
        <Group align="flex-end">
          <TextInput
            label="Name"
            flex="1 1 200px"
            maxLength={100}
            value={name}
            onChange={(event) => setName(event.currentTarget.value)}
          />
          <Checkbox
            label="Only report drift"
            mb={8}
            checked={!enforce}
            onChange={(event) => setEnforce(!event.currentTarget.checked)}
          />
        </Group>
      ) : (
        <ExpirySelect hours={hours} onChange={setHours} />
      )}
      {readOnly && <Notice tone="info" {...readOnly} />}
      <Failure error={apply.error ?? add.error ?? edit.error} />
    </Dialog>
  );
}
