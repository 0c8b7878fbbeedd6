import { Button, Divider } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, reread, type Schemas, unwrap } from "@/api/client";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { useServer } from "@/features/servers/useServer";
import { type Selection, SelectionForm } from "@/features/tables/SelectionForm";
import { confirmDone } from "@/ui/confirmDone";
import { CheckField, TextField } from "@/ui/forms/fields";
import { BatchResults } from "./batches";
import { describeBatch, haveSameBatchEffect } from "./batchPreview";
import { asBody, type Edits } from "./Differences";
import { EditsForm } from "./EditsForm";
import { UndoBatchDialog } from "./UndoDialog";
import { rereadAfterChange, useChangeOptions } from "./useChangeOptions";

const BATCHES = "/api/v1/servers/{server_id}/batches";
const POLICIES = "/api/v1/servers/{server_id}/policies";

function TuneResults({ batch, onClose }: { batch: Schemas["Batch"]; onClose: () => void }): ReactNode {
  const [isUndoing, setUndoing] = useState(false);
  if (isUndoing) return <UndoBatchDialog batchId={batch.batch_id} onClose={onClose} />;
  return (
    <BatchResults rows={batch.items} verb="changed" onClose={onClose}>
      {batch.items.some(({ state }) => state === "applied") && (
        <Button variant="default" onClick={() => setUndoing(true)}>
          Undo all
        </Button>
      )}
    </BatchResults>
  );
}

interface Props {
  selection?: Selection;
  edits?: Edits;
  /** The policy to edit, or true to create one. */
  policy?: Schemas["PolicyView"] | true;
  onClose: () => void;
}

/** Sets storage parameters on many tables, either once or as a policy. */
export function TuneDialog({
  selection: initialSelection = {},
  edits: initialEdits = {},
  policy,
  onClose,
}: Props): ReactNode {
  const server = useServer();
  const saved = policy === true ? undefined : policy;
  const [selection, setSelection] = useState<Selection>(saved?.selection ?? initialSelection);
  const [edits, setEdits] = useState<Edits>(saved?.edits ?? initialEdits);
  const [isPolicy, setIsPolicy] = useState(Boolean(policy));
  const [name, setName] = useState(saved?.name ?? "");
  const [reportsOnly, setReportsOnly] = useState(saved ? !saved.enforce : server.read_only !== null);
  const [batch, setBatch] = useState<Schemas["Batch"]>();
  const options = useChangeOptions();
  if (batch) return <TuneResults batch={batch} onClose={onClose} />;

  const params = { path: { server_id: server.id } };
  const request = { selection, ...asBody(edits), cancel_autovacuum: !isPolicy && options.cancelAutovacuum };
  async function savePolicy({ selection, set, reset }: typeof request): Promise<void> {
    const body = { selection, set, reset, name, enforce: !reportsOnly };
    await unwrap(
      saved
        ? http.PUT(`${POLICIES}/{policy_id}`, { params: { path: { ...params.path, policy_id: saved.id } }, body })
        : http.POST(POLICIES, { params, body }),
    );
    await reread("/policies");
    confirmDone("The policy was saved.");
    onClose();
  }
  const newTitle = policy ? "New policy" : "Tune many tables";
  const laterTables = selection.tables?.length ? "new partitions" : "new partitions and new tables that match";
  return (
    <PreviewDialog
      title={saved ? "Edit the policy" : newTitle}
      label={isPolicy ? "Save the policy" : "Apply"}
      size={720}
      onClose={onClose}
      allowedWhenReadOnly={isPolicy && reportsOnly}
      request={Object.keys(edits).length > 0 ? request : null}
      whyNoRequest="Add at least one setting."
      loadPreview={(body) => unwrap(http.POST(`${BATCHES}/preview`, { params, body }))}
      describe={(plan) => describeBatch(plan, !isPolicy && options.autovacuumWarning(plan))}
      covers={haveSameBatchEffect}
      apply={async (previewed, plan) => {
        // The tables are sent by id, so that one which has come to match since the preview is left alone.
        const tables = plan.tables.map(({ table }) => table.id);
        const body = { ...previewed, selection: { tables }, expires_at: options.expiresAt() };
        setBatch(await unwrap(http.POST(BATCHES, { params, body })));
        void rereadAfterChange();
      }}
      save={isPolicy ? savePolicy : undefined}
      // A policy may be for tables that do not exist yet, or for more tables than a preview accepts.
      savesWithoutPreview={isPolicy}
      footer={
        <>
          <Divider />
          {!policy && (
            <CheckField
              name="policy"
              label="Keep it in force, as a policy"
              description={`A policy restores these values when they drift, and also covers ${laterTables}.`}
              value={isPolicy}
              onChange={setIsPolicy}
            />
          )}
          {isPolicy ? (
            <>
              <TextField name="name" label="Name" required maxLength={100} value={name} onChange={setName} />
              <CheckField
                name="enforce"
                label="Only report drift"
                description="pgvac lists the tables whose values differ, and changes nothing."
                value={reportsOnly}
                onChange={setReportsOnly}
              />
            </>
          ) : (
            options.expiryField
          )}
        </>
      }
    >
      <SelectionForm saved={saved} value={selection} onChange={setSelection} />
      <EditsForm edits={edits} onChange={setEdits} />
    </PreviewDialog>
  );
}
