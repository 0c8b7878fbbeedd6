import { Button, Group, VisuallyHidden } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, http, queryClient, type Schemas, unwrap } from "@/api/client";
import type { Role } from "@/api/session";
import { ActionDialog } from "@/features/ActionDialog";
import { Loaded } from "@/features/Loaded";
import { NewPasswordInput } from "@/features/NewPasswordInput";
import { confirmDone } from "@/ui/confirmDone";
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
  const [password, setPassword] = useState("");
  const [role, setRole] = useState<Role>(user?.role ?? "viewer");
  async function save(): Promise<void> {
    if (user) {
      const request = { params: { path: { user_id: user.id } }, body: { role, password: password || undefined } };
      const edited = await unwrap(http.PATCH("/api/v1/users/{user_id}", request));
      if (password) confirmDone(`${edited.name} has a new password, and is signed out everywhere.`);
    } else {
      await unwrap(http.POST("/api/v1/users", { body: { name, role, password } }));
    }
    await rereadAll();
  }
  return (
    <ActionDialog
      title={user ? `Edit ${user.name}` : "Add a user"}
      label={user ? "Save" : "Add user"}
      act={save}
      onClose={onClose}
    >
      {!user && <TextField name="name" label="Name" required data-autofocus value={name} onChange={setName} />}
      <RoleSelect value={role} onChange={setRole} />
      <NewPasswordInput
        label={user ? "New password (optional)" : "Password"}
        required={!user}
        value={password}
        onChange={setPassword}
      />
    </ActionDialog>
  );
}

function RemoveUserDialog({ user, onClose }: { user: User; onClose: () => void }): ReactNode {
  const params = { path: { user_id: user.id } };
  const remove = () => unwrap(http.DELETE("/api/v1/users/{user_id}", { params })).then(rereadAll);
  return (
    <ActionDialog title={`Remove ${user.name}?`} label="Remove" danger act={remove} onClose={onClose}>
      Their sessions and tokens stop working at once. The audit trail keeps what they did.
    </ActionDialog>
  );
}

export function Users(): ReactNode {
  const users = api.useQuery("get", "/api/v1/users");
  const [dialog, setDialog] = useState<OpenDialog | null>(null);
  const close = (): void => setDialog(null);
  const columns: Column<User>[] = [
    {
      header: "Name",
      cell: ({ name, single_sign_on }) => (
        <>
          <Name>{name}</Name> {single_sign_on && <Tag>Single sign-on</Tag>}
        </>
      ),
    },
    { header: "Role", width: 90, cell: ({ role }) => role },
    { header: "Added", width: 130, from: "sm", cell: ({ created_at }) => <Time at={created_at} /> },
    {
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
