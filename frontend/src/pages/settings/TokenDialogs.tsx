import { Button, Code, Group, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, http, reread, type Schemas, unwrap } from "@/api/client";
import { type Role, useSession } from "@/api/session";
import { ActionDialog } from "@/features/ActionDialog";
import { CodeBlock } from "@/ui/CodeBlock";
import { Dialog } from "@/ui/forms/Dialog";
import { SelectField, TextField } from "@/ui/forms/fields";
import type { Choices } from "@/ui/forms/Select";
import { RoleSelect } from "./RoleSelect";

interface Props {
  token: Schemas["Token"];
  onClose: () => void;
}

const TOKEN_PATH = "/api/v1/tokens/{token_id}";
const DEFAULT_DAYS = 90;
const LIFETIMES: Choices<number | null> = [
  [30, "After 30 days"],
  [90, "After 90 days"],
  [365, "After 365 days"],
  [null, "Never"],
];

function LifetimeSelect(props: { value: number | null; onChange: (days: number | null) => void }): ReactNode {
  return <SelectField name="expires_in_days" label="Expires" choices={LIFETIMES} {...props} />;
}

export function CreateTokenDialog({ onClose }: { onClose: () => void }): ReactNode {
  const caller = useSession().data?.caller;
  const [name, setName] = useState("");
  const [days, setDays] = useState<number | null>(DEFAULT_DAYS);
  const [role, setRole] = useState<Role>("viewer");
  const create = api.useMutation("post", "/api/v1/tokens", { onSuccess: () => reread("/tokens") });
  if (create.data) {
    return (
      <Dialog title="Copy the token now" onClose={onClose}>
        <Text size="sm">
          pgvac cannot show it again. Put it in <Code>PGVAC_TOKEN</Code> for the pgvac command, or send it in the header{" "}
          <Code>Authorization: Bearer</Code>.
        </Text>
        <CodeBlock label="The new token" text={create.data.secret} />
        <Group>
          <Button variant="default" onClick={onClose}>
            I have copied it
          </Button>
        </Group>
      </Dialog>
    );
  }
  const onSubmit = (): void => create.mutate({ body: { name, role, expires_in_days: days } });
  return (
    <Dialog
      title="Create an API token"
      onClose={onClose}
      error={create.error}
      submit={{ label: "Create", onSubmit, busy: create.isPending }}
    >
      <TextField
        name="name"
        label="Name"
        description="Name it after the script that will use it. The audit trail shows this name."
        required
        data-autofocus
        value={name}
        onChange={setName}
      />
      <RoleSelect value={role} maxRole={caller?.role} onChange={setRole} />
      <LifetimeSelect value={days} onChange={setDays} />
      {caller?.single_sign_on && (
        <Text size="sm" c="dimmed">
          Your tokens work for 12 hours after each single sign-on. A program that runs unattended needs the token of a
          user who has a password.
        </Text>
      )}
    </Dialog>
  );
}

export function RenewTokenDialog({ token, onClose }: Props): ReactNode {
  const [days, setDays] = useState<number | null>(DEFAULT_DAYS);
  const request = { params: { path: { token_id: token.id } }, body: { expires_in_days: days } };
  const renew = () => unwrap(http.PATCH(TOKEN_PATH, request)).then(() => reread("/tokens"));
  return (
    <ActionDialog title={`Renew token ${token.name}`} label="Renew" act={renew} onClose={onClose}>
      <Text size="sm">
        The token stays the same, so whoever has it can go on using it.
        {token.pauses_at && ` It works for 12 hours after each single sign-on by ${token.user_name}.`}
      </Text>
      <LifetimeSelect value={days} onChange={setDays} />
    </ActionDialog>
  );
}

export function RevokeTokenDialog({ token, onClose }: Props): ReactNode {
  const params = { path: { token_id: token.id } };
  const revoke = () => unwrap(http.DELETE(TOKEN_PATH, { params })).then(() => reread("/tokens"));
  return (
    <ActionDialog title={`Revoke token ${token.name}?`} label="Revoke" danger act={revoke} onClose={onClose}>
      Any script that uses this token stops working at once.
    </ActionDialog>
  );
}
