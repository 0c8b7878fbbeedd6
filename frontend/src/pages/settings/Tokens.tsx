import { Button, Group, VisuallyHidden } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { Name } from "@/ui/Name";
import { Empty, Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { CreateTokenDialog, RenewTokenDialog, RevokeTokenDialog } from "./TokenDialogs";

type Token = Schemas["Token"];
type OpenDialog = { action: "create" } | { action: "renew" | "revoke"; token: Token };

const EXPIRES_SOON_MS = 14 * 86_400_000;

const msUntil = (at: string | null | undefined): number => (at ? Date.parse(at) - Date.now() : Infinity);

function TokenState({ token }: { token: Token }): ReactNode {
  if (msUntil(token.expires_at) <= 0) return <Tag tone="trouble">Expired</Tag>;
  if (msUntil(token.pauses_at) <= 0) return <Tag tone="caution">Paused until sign-in</Tag>;
  return msUntil(token.expires_at) < EXPIRES_SOON_MS && <Tag tone="caution">Expires soon</Tag>;
}

export function Tokens(): ReactNode {
  const tokens = api.useQuery("get", "/api/v1/tokens");
  const [dialog, setDialog] = useState<OpenDialog | null>(null);
  const close = (): void => setDialog(null);
  const columns: Column<Token>[] = [
    {
      header: "Name",
      cell: (token) => (
        <>
          <Name>{token.name}</Name> <TokenState token={token} />
        </>
      ),
    },
    { header: "Owner", width: 160, from: "sm", cell: ({ user_name }) => <Name>{user_name}</Name> },
    { header: "Role", width: 90, from: "sm", cell: ({ role }) => role },
    { header: "Created", width: 130, from: "md", cell: ({ created_at }) => <Time at={created_at} /> },
    {
      header: "Expires",
      width: 130,
      from: "sm",
      cell: ({ expires_at }) => (expires_at ? <Time at={expires_at} /> : "never"),
    },
    {
      header: <VisuallyHidden>Actions</VisuallyHidden>,
      width: 160,
      cell: (token) => (
        <Group gap={6} justify="flex-end" wrap="nowrap">
          <Button size="compact-xs" variant="default" onClick={() => setDialog({ action: "renew", token })}>
            Renew
          </Button>
          <Button size="compact-xs" variant="default" onClick={() => setDialog({ action: "revoke", token })}>
            Revoke
          </Button>
        </Group>
      ),
    },
  ];
  return (
    <Panel
      title="API tokens"
      flush
      aside={
        <Button size="xs" variant="default" onClick={() => setDialog({ action: "create" })}>
          Create a token
        </Button>
      }
    >
      <Loaded query={tokens}>
        {({ items }) =>
          items.length ? (
            <DataTable label="API tokens" rows={items} rowKey={({ id }) => id} columns={columns} />
          ) : (
            <Empty title="No tokens">A token lets a script use the API with your role, or a weaker one.</Empty>
          )
        }
      </Loaded>
      {dialog?.action === "create" && <CreateTokenDialog onClose={close} />}
      {dialog?.action === "renew" && <RenewTokenDialog token={dialog.token} onClose={close} />}
      {dialog?.action === "revoke" && <RevokeTokenDialog token={dialog.token} onClose={close} />}
    </Panel>
  );
}
