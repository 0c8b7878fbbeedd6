import { ActionIcon, Menu, Text } from "@mantine/core";
import { IconDots } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { api, reread, type Server } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Dialog } from "@/ui/forms/Dialog";
import { ReleaseServerDialog } from "./ReleaseServerDialog";
import { ServerDialog } from "./ServerDialog";

export function ServerMenu({ server }: { server: Server }): ReactNode {
  const [dialog, setDialog] = useState<"actions" | "edit" | "remove" | null>(null);
  const close = (): void => setDialog(null);
  const params = { path: { server_id: server.id } };
  const thenClose = { onSuccess: () => reread("/servers").then(close) };
  const edit = api.useMutation("patch", "/api/v1/servers/{server_id}", thenClose);
  const remove = api.useMutation("delete", "/api/v1/servers/{server_id}", thenClose);
  const isAdmin = useHasRole("admin");
  const isConfigured = server.source === "configured";
  const toggleLabel = server.allow_actions ? "Make read-only" : "Allow actions";
  return (
    <>
      <Menu position="bottom-end">
        <Menu.Target>
          <ActionIcon variant="subtle" color="gray" aria-label={`Manage ${server.name}`}>
            <IconDots size={17} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item disabled={!isAdmin} onClick={() => setDialog("actions")}>
            {toggleLabel}
          </Menu.Item>
          <Menu.Item disabled={!isAdmin || isConfigured} onClick={() => setDialog("edit")}>
            Edit connection
          </Menu.Item>
          <Menu.Item disabled={!isAdmin || isConfigured} onClick={() => setDialog("remove")}>
            Remove
          </Menu.Item>
          {!isAdmin && <Menu.Label>These need the admin role.</Menu.Label>}
          {isAdmin && isConfigured && (
            <Menu.Label maw={220}>To edit or remove it, change pgvac's command line or configuration file.</Menu.Label>
          )}
        </Menu.Dropdown>
      </Menu>
      {dialog === "edit" && <ServerDialog server={server} onClose={close} />}
      {dialog === "actions" && !server.allow_actions && (
        <Dialog
          title={`Allow actions on ${server.name}?`}
          onClose={close}
          error={edit.error}
          submit={{
            label: toggleLabel,
            busy: edit.isPending,
            onSubmit: () => edit.mutate({ params, body: { allow_actions: true } }),
          }}
        >
          <Text size="sm">
            Operators and admins will be able to change settings and start vacuums on this server. Each action shows its
            SQL first, and goes into the audit trail.
          </Text>
        </Dialog>
      )}
      {dialog === "actions" && server.allow_actions && (
        <ReleaseServerDialog
          server={server}
          title={`Make ${server.name} read-only?`}
          onClose={close}
          error={edit.error}
          submit={{
            label: toggleLabel,
            busy: edit.isPending,
            onSubmit: (leave_changes) => edit.mutate({ params, body: { allow_actions: false, leave_changes } }),
          }}
        >
          Nobody will be able to change settings or start vacuums on this server. A running job finishes the table that
          it is on.
        </ReleaseServerDialog>
      )}
      {dialog === "remove" && (
        <ReleaseServerDialog
          server={server}
          title={`Remove ${server.name}?`}
          onClose={close}
          error={remove.error}
          submit={{
            label: "Remove",
            danger: true,
            busy: remove.isPending,
            onSubmit: (leave_changes) => remove.mutate({ params: { ...params, query: { leave_changes } } }),
          }}
        >
          pgvac stops monitoring this server and forgets its connection strings. Its jobs and changes are no longer
          shown. Nothing changes on the server.
        </ReleaseServerDialog>
      )}
    </>
  );
}
