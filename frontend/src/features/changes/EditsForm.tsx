import { ActionIcon, Group, NativeSelect, Stack, Text } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { TextField } from "@/ui/forms/fields";
import { ErrorNotice } from "@/ui/Notice";
import type { Edits } from "./Differences";

/** Edits storage parameters for many tables, which have no single current value to show. An empty field means RESET. */
export function EditsForm({ edits, onChange }: { edits: Edits; onChange: (edits: Edits) => void }): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const catalog = api.useQuery("get", "/api/v1/servers/{server_id}/reloptions", { params });
  const reloptions = new Map(catalog.data?.items.map((reloption) => [reloption.name, reloption]));
  const defaultOf = (name: string) => reloptions.get(name)?.effective.value;
  return (
    <Stack gap="xs">
      {Object.entries(edits).map(([name, text]) => (
        <Group key={name} gap="xs" align="flex-start">
          <div style={{ flex: "1 1 260px", minWidth: 0, overflowWrap: "anywhere" }}>
            <Text ff="monospace" size="xs" fw={600}>
              {name}
            </Text>
            <Text size="xs" c="dimmed">
              {reloptions.get(name)?.description}
              {defaultOf(name) != null && ` A table that does not set it uses ${defaultOf(name)}.`}
            </Text>
          </div>
          <TextField
            name={`set.${name}`}
            label={name}
            hideLabel
            w={200}
            placeholder="RESET"
            maxLength={100}
            value={text ?? ""}
            onChange={(typed) => onChange({ ...edits, [name]: typed.trim() || null })}
          />
          <ActionIcon
            variant="subtle"
            mt={4}
            color="gray"
            aria-label={`Leave ${name} alone`}
            onClick={() => onChange(Object.fromEntries(Object.entries(edits).filter(([other]) => other !== name)))}
          >
            <IconX size={15} />
          </ActionIcon>
        </Group>
      ))}
      <NativeSelect
        aria-label="Add a setting"
        data={[{ value: "", label: "Add a setting…" }, ...[...reloptions.keys()].filter((name) => !(name in edits))]}
        value=""
        onChange={({ currentTarget: { value: name } }) => onChange({ ...edits, [name]: String(defaultOf(name) ?? 0) })}
      />
      <ErrorNotice error={catalog.error} />
    </Stack>
  );
}
