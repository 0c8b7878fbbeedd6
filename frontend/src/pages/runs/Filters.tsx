import { Button, Group, NativeSelect } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { capitalized, qualified, roughly } from "@/lib/format";
import { SearchField } from "@/ui/forms/SearchField";
import { Name } from "@/ui/Name";
import { route, useChangeView } from "./view";

const OUTCOMES = ["succeeded", "cancelled", "failed", "skipped"] as const;
const STARTERS = ["autovacuum", "manual"] as const;
const DURATIONS_S = [1, 10, 60, 600, 3600];

const choices = (any: string, values: readonly string[]): { value: string; label: string }[] => [
  { value: "", label: any },
  ...values.map((value) => ({ value, label: capitalized(value) })),
];

function OnlyTable({ tableId }: { tableId: string }): ReactNode {
  const change = useChangeView();
  const params = { path: { server_id: useServerId(), table_id: tableId } };
  const table = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}", { params }).data;
  return (
    <Button
      variant="default"
      maw="100%"
      h="auto"
      mih={36}
      rightSection={<IconX size={14} />}
      onClick={() => change({ table: undefined })}
    >
      <Name>{`Only ${table ? qualified(table.schema, table.name) : "one table"}`}</Name>
    </Button>
  );
}

export function Filters(): ReactNode {
  const { search, outcome, by, longer, table } = route.useSearch();
  const change = useChangeView();
  const durations = [...new Set([...DURATIONS_S, longer ?? 1])].sort((a, b) => a - b);
  return (
    <Group gap="sm">
      <SearchField
        label="Search runs"
        placeholder="Search database.schema.table"
        value={search}
        onChange={(typed) => change({ search: typed || undefined })}
      />
      <NativeSelect
        aria-label="Started by"
        data={choices("Autovacuum and manual", STARTERS)}
        value={by ?? ""}
        onChange={({ currentTarget: { value } }) => change({ by: STARTERS.find((choice) => choice === value) })}
      />
      <NativeSelect
        aria-label="Outcome"
        data={choices("Any outcome", OUTCOMES)}
        value={outcome ?? ""}
        onChange={({ currentTarget: { value } }) => change({ outcome: OUTCOMES.find((choice) => choice === value) })}
      />
      <NativeSelect
        aria-label="Duration"
        data={[
          { value: "", label: "Any duration" },
          ...durations.map((seconds) => ({ value: String(seconds), label: `${roughly(seconds)} or more` })),
        ]}
        value={longer ?? ""}
        onChange={({ currentTarget: { value } }) => change({ longer: Number(value) || undefined })}
      />
      {table && <OnlyTable tableId={table} />}
    </Group>
  );
}
