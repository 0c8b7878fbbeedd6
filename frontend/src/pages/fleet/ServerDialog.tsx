import { Button, Checkbox, PasswordInput, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import type { ReactNode } from "react";
import { api, reread, type Schemas, type Server } from "@/api/client";
import { Failure } from "@/features/Loaded";
import { BlindSpots, flavour } from "@/features/servers/ServerState";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";

function Findings({ check }: { check: Schemas["ServerCheck"] }): ReactNode {
  const { capabilities: found, action_capabilities: acting, blind_spots: spots } = check;
  const sees = spots.length
    ? "It sees every table's counters and settings."
    : "It sees every vacuum, and every table's counters and settings.";
  const detail = found.features.length
    ? "Each process reports its index and progress."
    : "A patched server would add each process's index and progress.";
  return (
    <>
      <Notice
        tone="info"
        detail={`Connected to ${flavour(found)}, as ${found.role}.`}
        hint={`${sees} ${detail} Actions would run as ${(acting ?? found).role}.`}
      />
      <BlindSpots spots={spots} />
      {(acting ?? found).pooled && (
        <Notice
          tone="warning"
          detail="This leads through a connection pooler."
          hint="Watching works; vacuum jobs need a direct connection for actions."
        />
      )}
    </>
  );
}

/** Adds a server, or edits one. A stored connection string is never shown again. */
export function ServerDialog({ server, onClose }: { server?: Server; onClose: () => void }): ReactNode {
  const [name, setName] = useInputState(server?.name ?? "");
  const [dsn, setDsn] = useInputState("");
  const [actionDsn, setActionDsn] = useInputState("");
  const [dropActionDsn, setDropActionDsn] = useInputState(false);
  const [allow, setAllow] = useInputState(false);
  const [restored, setRestored] = useInputState(false);
  const outcome = { onSuccess: () => reread("/servers").then(onClose) };
  const checkNew = api.useMutation("post", "/api/v1/servers/check");
  const checkEdit = api.useMutation("post", "/api/v1/servers/{server_id}/check");
  const check = server ? checkEdit : checkNew;
  const add = api.useMutation("post", "/api/v1/servers", outcome);
  const edit = api.useMutation("patch", "/api/v1/servers/{server_id}", outcome);

  const connections = { dsn, action_dsn: dropActionDsn ? "" : actionDsn || undefined };
  const checked =
    check.variables?.body.dsn === dsn && check.variables.body.action_dsn === connections.action_dsn && !check.isPending;
  const runCheck = (): void => {
    setRestored(false);
    if (server) checkEdit.mutate({ params: { path: { server_id: server.id } }, body: connections });
    else checkNew.mutate({ body: connections });
  };
  const another = checked && check.data?.another_cluster;
  const unproven = server && (another || (checked && check.isError && dsn !== ""));
  const save = (): void => {
    const named = { ...connections, name: name.trim() || undefined };
    if (server)
      edit.mutate({ params: { path: { server_id: server.id } }, body: { ...named, dsn: dsn || undefined, restored } });
    else add.mutate({ body: { ...named, allow_actions: allow } });
  };
  const saveLabel = server ? "Save" : "Add server";
  const ready = (checked && check.isSuccess) || (server !== undefined && !dsn && !connections.action_dsn);
  const kept = "Unchanged unless you type a new one";
  return (
    <Dialog
      title={server ? `Edit ${server.name}` : "Add a server"}
      size={620}
      onClose={onClose}
      buttons={
        checked &&
        check.isError && (
          <Button variant="default" onClick={save}>
            {saveLabel} anyway
          </Button>
        )
      }
      submit={
        ready
          ? {
              label: saveLabel,
              onSubmit: save,
              busy: add.isPending || edit.isPending,
              disabled: !!another && !restored,
            }
          : { label: "Check connection", onSubmit: runCheck, busy: check.isPending, disabled: !server && !dsn.trim() }
      }
    >
      <PasswordInput
        label="Connection string"
        description="Any libpq form. A role with pg_monitor is enough. It is stored encrypted and never shown again."
        placeholder={server ? kept : "postgresql://monitor:password@host:5432/postgres"}
        autoComplete="off"
        data-autofocus
        value={dsn}
        onChange={setDsn}
      />
      <PasswordInput
        label="Connection string for actions (optional)"
        description="A role that owns the tables. It is used only for changes and jobs."
        placeholder={server?.has_action_dsn ? kept : undefined}
        autoComplete="off"
        disabled={dropActionDsn}
        value={actionDsn}
        onChange={setActionDsn}
      />
      {server?.has_action_dsn && (
        <Checkbox
          label="Forget the connection string for actions"
          checked={dropActionDsn}
          onChange={setDropActionDsn}
        />
      )}
      <TextInput label="Name (optional)" maxLength={100} value={name} onChange={setName} />
      {!server && (
        <Checkbox
          label="Allow actions"
          description="Otherwise pgvac only watches."
          checked={allow}
          onChange={setAllow}
        />
      )}
      {checked && check.data && <Findings check={check.data} />}
      {another && (
        <Notice
          tone="warning"
          detail={another.detail}
          hint="If it is a different server, cancel and add it as a new one."
        />
      )}
      {unproven && (
        <Checkbox
          label={
            another
              ? "It is this server after a restore or an upgrade"
              : "If the address is new, it is still this server"
          }
          description="Its history, policies and temporary changes will follow the tables by name."
          checked={restored}
          onChange={setRestored}
        />
      )}
      <Failure error={add.error ?? edit.error ?? (checked && check.error)} />
    </Dialog>
  );
}
