import { ActionIcon, Group, NativeSelect, Stack, Text, TextInput } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import type { Edits } from "./Differences";

/** Reloptions for tables that have no one present value to show. An empty field resets. */
export function EditsForm({ edits, onChange }: { edits: Edits; onChange: (edits: Edits) => void }): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const known = api.useQuery("get", "/api/v1/servers/{server_id}/reloptions", { params }).data?.items ?? [];
  return (
    <Stack gap="xs">
      {Object.entries(edits).map(([name, text]) => {
        const option = known.find((one) => one.name === name);
        return (
          <Group key={name} gap="xs">
            <div style={{ flex: "1 1 260px", minWidth: 0, overflowWrap: "anywhere" }}>
              <Text ff="monospace" size="xs" fw={600}>
                {name}
              </Text>
              <Text size="xs" c="dimmed">
                {option?.description} {option?.effective.value != null && `Unset, it is ${option.effective.value}.`}
              </Text>
            </div>
            <TextInput
              aria-label={name}
              size="xs"
              w={120}
              placeholder="reset it"
              maxLength={100}
              value={text ?? ""}
              onChange={(event) => onChange({ ...edits, [name]: event.currentTarget.value.trim() || null })}
            />
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label={`Leave ${name} alone`}
              onClick={() => onChange(Object.fromEntries(Object.entries(edits).filter(([other]) => other !== name)))}
            >
              <IconX size={15} />
            </ActionIcon>
          </Group>
        );
      })}
      <NativeSelect
        aria-label="Add a setting"
        data={[
          { value: "", label: "Add a setting…" },
          ...known.map(({ name }) => name).filter((name) => !(name in edits)),
        ]}
        value=""
        onChange={({ currentTarget: { value: name } }) =>
          onChange({ ...edits, [name]: String(known.find((one) => one.name === name)?.effective.value ?? 0) })
        }
      />
    </Stack>
  );
}
