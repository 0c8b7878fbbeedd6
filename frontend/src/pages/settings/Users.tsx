import { Button, Group, Text, VisuallyHidden } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import { api, queryClient, type Schemas } from "@/api/client";
import type { Role } from "@/api/session";
import { Loaded } from "@/features/Loaded";
import { NewPasswordInput } from "@/features/NewPasswordInput";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/forms/Dialog";
import { TextField } from "@/ui/forms/fields";
import { Name } from "@/ui/Name";
import { Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { RoleSelect } from "./RoleSelect";

type User = Schemas["User"];
type OpenDialog = { action: "add" } | { action: "edit" | "remove"; user: User };

// Everything is read again, since a change to a user can change the caller's own role, or end that user's tokens.
const rereadAll = (): Promise<void> => queryClient.invalidateQueries();

/** Adds a user, or edits one. */
function UserDialog({ user, onClose }: { user?: User; onClose: () => void }): ReactNode {
  const [name, setName] = useState("");
  const [password, setPassword] = useInputState("");
  const [role, setRole] = useState<Role>(user?.role ?? "viewer");
  const add = api.useMutation("post", "/api/v1/users", { onSuccess: () => rereadAll().then(onClose) });
  const edit = api.useMutation("patch", "/api/v1/users/{user_id}", {
    onSuccess: (edited) => {
      if (password) confirmDone(`${edited.name} has a new password, and is signed out everywhere.`);
      return rereadAll().then(onClose);
    },
  });
  const onSubmit = (): void =>
    user
      ? edit.mutate({ params: { path: { user_id: user.id } }, body: { role, password: password || undefined } })
      : add.mutate({ body: { name, role, password } });
  return (
    <Dialog
      title={user ? `Edit ${user.name}` : "Add a user"}
      onClose={onClose}
      error={add.error ?? edit.error}
      submit={{ label: user ? "Save" : "Add user", onSubmit, busy: add.isPending || edit.isPending }}
    >
      {!user && <TextField name="name" label="Name" required data-autofocus value={name} onChange={setName} />}
      <RoleSelect value={role} onChange={setRole} />
      <NewPasswordInput
        label={user ? "New password (optional)" : "Password"}
        required={!user}
        value={password}
        onChange={setPassword}
      />
    </Dialog>
  );
}

function RemoveUserDialog({ user, onClose }: { user: User; onClose: () => void }): ReactNode {
  const remove = api.useMutation("delete", "/api/v1/users/{user_id}", { onSuccess: () => rereadAll().then(onClose) });
  const onSubmit = (): void => remove.mutate({ params: { path: { user_id: user.id } } });
  return (
    <Dialog
      title={`Remove ${user.name}?`}
      onClose={onClose}
      error={remove.error}
      submit={{ label: "Remove", danger: true, onSubmit, busy: remove.isPending }}
    >
      <Text size="sm">Their sessions and tokens stop working at once. The audit trail keeps what they did.</Text>
    </Dialog>
  );
}

export function Users(): ReactNode {
  const users = api.useQuery("get", "/api/v1/users");
  const [dialog, setDialog] = useState<OpenDialog | null>(null);
  const close = (): void => setDialog(null);
  const columns: Column<User>[] = [
    {
      key: "name",
      header: "Name",
      cell: ({ name, single_sign_on }) => (
        <>
          <Name>{name}</Name> {single_sign_on && <Tag>Single sign-on</Tag>}
        </>
      ),
    },
    { key: "role", header: "Role", width: 90, cell: ({ role }) => role },
    { key: "added", header: "Added", width: 130, from: "sm", cell: ({ created_at }) => <Time at={created_at} /> },
    {
      key: "actions",
      header: <VisuallyHidden>Actions</VisuallyHidden>,
      width: 160,
      cell: (user) => (
        <Group gap={6} justify="flex-end" wrap="nowrap">
          {!user.single_sign_on && (
            <Button size="compact-xs" variant="default" onClick={() => setDialog({ action: "edit", user })}>
              Edit
            </Button>
          )}
          <Button size="compact-xs" variant="default" onClick={() => setDialog({ action: "remove", user })}>
            Remove
          </Button>
        </Group>
      ),
    },
  ];
  return (
    <Panel
      title="Users"
      flush
      aside={
        <Button size="xs" variant="default" onClick={() => setDialog({ action: "add" })}>
          Add a user
        </Button>
      }
    >
      <Loaded query={users}>
        {({ items }) => <DataTable label="Users" rows={items} rowKey={({ id }) => id} columns={columns} />}
      </Loaded>
      {dialog?.action === "add" && <UserDialog onClose={close} />}
      {dialog?.action === "edit" && <UserDialog user={dialog.user} onClose={close} />}
      {dialog?.action === "remove" && <RemoveUserDialog user={dialog.user} onClose={close} />}
    </Panel>
  );
}
