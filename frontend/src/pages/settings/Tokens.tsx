import { Button, NativeSelect, Text, TextInput, VisuallyHidden } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import type { Role } from "@/api/session";
import { Failure, Loaded } from "@/features/Loaded";
import { CodeBlock } from "@/ui/CodeBlock";
import { type Column, DataTable } from "@/ui/DataTable";
import { Dialog } from "@/ui/Dialog";
import { Empty, Panel } from "@/ui/Panel";
import { Time } from "@/ui/Time";
import { RoleSelect } from "./RoleSelect";

type Token = Schemas["Token"];

const LIFETIMES = [
  ...[30, 90, 365].map((days) => ({ value: String(days), label: `After ${days} days` })),
  { value: "", label: "Never" },
];

function TokenDialog({ most, onClose }: { most: Role; onClose: () => void }): ReactNode {
  const [name, setName] = useInputState("");
  const [days, setDays] = useInputState("90");
  const [role, setRole] = useState<Role>("viewer");
  const add = api.useMutation("post", "/api/v1/tokens", { onSuccess: () => reread("/tokens") });
  if (add.data) {
    return (
      <Dialog title="Copy the token now" onClose={onClose}>
        <Text size="sm">It is not shown again. Send it as Authorization: Bearer.</Text>
        <CodeBlock label="The new token" text={add.data.secret} />
      </Dialog>
    );
  }
  const onSubmit = (): void => add.mutate({ body: { name, role, expires_in_days: days ? Number(days) : null } });
  return (
    <Dialog title="Create an API token" onClose={onClose} submit={{ label: "Create", onSubmit, busy: add.isPending }}>
      <TextInput
        label="Name"
        description="What will use it."
        required
        withAsterisk={false}
        data-autofocus
        value={name}
        onChange={setName}
      />
      <RoleSelect value={role} most={most} onChange={setRole} />
      <NativeSelect label="Expires" data={LIFETIMES} value={days} onChange={setDays} />
      <Failure error={add.error} />
    </Dialog>
  );
}

export function Tokens({ most }: { most: Role }): ReactNode {
  const tokens = api.useQuery("get", "/api/v1/tokens");
  const [open, setOpen] = useState<Token | "new" | null>(null);
  const close = (): void => setOpen(null);
  const revoke = api.useMutation("delete", "/api/v1/tokens/{token_id}", {
    onSuccess: () => reread("/tokens").then(close),
  });
  const columns: Column<Token>[] = [
    { key: "name", header: "Name", cell: ({ name }) => name },
    { key: "owner", header: "Owner", width: 160, from: "sm", cell: ({ user_name }) => user_name },
    { key: "role", header: "Role", width: 90, cell: ({ role }) => role },
    {
      key: "expires",
      header: "Expires",
      width: 130,
      from: "sm",
      cell: ({ expires_at }) => (expires_at ? <Time at={expires_at} /> : "never"),
    },
    {
      key: "revoke",
      header: <VisuallyHidden>Actions</VisuallyHidden>,
      width: 140,
      numeric: true,
      cell: (token) => (
        <Button size="compact-xs" variant="default" onClick={() => setOpen(token)}>
          Revoke
        </Button>
      ),
    },
  ];
  return (
    <Panel
      title="API tokens"
      flush
      aside={
        <Button size="xs" variant="default" onClick={() => setOpen("new")}>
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
      {open === "new" && <TokenDialog most={most} onClose={close} />}
      {open && open !== "new" && (
        <Dialog
          title={`Revoke ${open.name}?`}
          onClose={close}
          submit={{
            label: "Revoke",
            danger: true,
            busy: revoke.isPending,
            onSubmit: () => revoke.mutate({ params: { path: { token_id: open.id } } }),
          }}
        >
          <Text size="sm">Whatever uses it stops working at once.</Text>
          <Failure error={revoke.error} />
        </Dialog>
      )}
    </Panel>
  );
}
