import { Button, Group } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { qualified, roughly } from "@/lib/format";
import { SearchField } from "@/ui/forms/SearchField";
import { choicesOf, Select } from "@/ui/forms/Select";
import { Name } from "@/ui/Name";
import { route, useChangeView } from "./view";

const OUTCOMES = choicesOf({ succeeded: "Succeeded", cancelled: "Cancelled", failed: "Failed", skipped: "Skipped" });
const STARTERS = choicesOf({ autovacuum: "Autovacuum", manual: "Manual" });
const DURATIONS_S = [1, 10, 60, 600, 3600];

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
      <Select
        aria-label="Started by"
        choices={[[undefined, "Autovacuum and manual"], ...STARTERS]}
        value={by}
        onChange={(next) => change({ by: next })}
      />
      <Select
        aria-label="Outcome"
        choices={[[undefined, "Any outcome"], ...OUTCOMES]}
        value={outcome}
        onChange={(next) => change({ outcome: next })}
      />
      <Select
        aria-label="Duration"
        choices={[
          [undefined, "Any duration"],
          ...durations.map((seconds) => [seconds, `${roughly(seconds)} or more`] as const),
        ]}
        value={longer}
        onChange={(next) => change({ longer: next })}
      />
      {table && <OnlyTable tableId={table} />}
    </Group>
  );
}
