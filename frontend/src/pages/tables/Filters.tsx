import { Checkbox, Group, NativeSelect } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { useServer } from "@/features/servers/useServer";
import { SearchField } from "@/ui/forms/SearchField";

const route = getRouteApi("/app/servers/$serverId/tables");
const KINDS = [
  { value: "", label: "All kinds" },
  { value: "table", label: "Tables and partitions" },
  { value: "partitioned", label: "Partitioned tables" },
  { value: "materialized_view", label: "Materialized views" },
  { value: "toast", label: "TOAST tables" },
];

export function Filters(): ReactNode {
  const filters = route.useSearch();
  const navigate = route.useNavigate();
  const databases = useServer().databases.map(({ name }) => name);
  const setFilter = (key: keyof typeof filters, value: string | boolean): void =>
    void navigate({
      search: (rest) => ({ ...rest, [key]: value || undefined, page: undefined }),
      replace: key === "search",
    });
  return (
    <Group gap="sm">
      <SearchField
        label="Search tables"
        placeholder="Search schema.table"
        value={filters.search}
        onChange={(text) => setFilter("search", text)}
      />
      <NativeSelect
        aria-label="Database"
        maw={220}
        data={[{ value: "", label: "All databases" }, ...databases]}
        value={filters.database ?? ""}
        onChange={(event) => setFilter("database", event.currentTarget.value)}
      />
      <NativeSelect
        aria-label="Kind"
        data={KINDS}
        value={filters.kind ?? ""}
        onChange={(event) => setFilter("kind", event.currentTarget.value)}
      />
      <Checkbox
        label="Due only"
        checked={filters.due ?? false}
        onChange={(event) => setFilter("due", event.currentTarget.checked)}
      />
      <Checkbox
        label="System tables"
        checked={filters.system ?? false}
        onChange={(event) => setFilter("system", event.currentTarget.checked)}
      />
    </Group>
  );
}
