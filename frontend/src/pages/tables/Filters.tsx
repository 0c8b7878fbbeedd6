import { Checkbox, Group, NativeSelect } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { useServer } from "@/features/servers/useServer";
import { SearchField } from "@/ui/SearchField";

const route = getRouteApi("/app/servers/$serverId/tables");
const KINDS = [
  { value: "", label: "All kinds" },
  { value: "table", label: "Tables and partitions" },
  { value: "partitioned", label: "Partitioned tables" },
  { value: "materialized_view", label: "Materialized views" },
  { value: "toast", label: "TOAST" },
];

export function Filters(): ReactNode {
  const view = route.useSearch();
  const navigate = route.useNavigate();
  const databases = useServer().databases.map(({ name }) => name);
  const filter = (key: keyof typeof view, value: string | boolean): void =>
    void navigate({
      search: (rest) => ({ ...rest, [key]: value || undefined, page: undefined }),
      replace: key === "search",
    });
  return (
    <Group gap="sm">
      <SearchField
        label="Search tables"
        placeholder="Search schema.table"
        value={view.search}
        onChange={(typed) => filter("search", typed)}
      />
      <NativeSelect
        aria-label="Database"
        maw={220}
        data={[{ value: "", label: "All databases" }, ...databases]}
        value={view.database ?? ""}
        onChange={(event) => filter("database", event.currentTarget.value)}
      />
      <NativeSelect
        aria-label="Kind"
        data={KINDS}
        value={view.kind ?? ""}
        onChange={(event) => filter("kind", event.currentTarget.value)}
      />
      <Checkbox
        label="Due only"
        checked={view.due ?? false}
        onChange={(event) => filter("due", event.currentTarget.checked)}
      />
      <Checkbox
        label="System tables"
        checked={view.system ?? false}
        onChange={(event) => filter("system", event.currentTarget.checked)}
      />
    </Group>
  );
}
