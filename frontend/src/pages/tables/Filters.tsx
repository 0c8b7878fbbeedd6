import { Checkbox, Group, NativeSelect, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import { type ReactNode, useEffect, useRef } from "react";
import { useServer } from "@/features/server/useServer";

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
  const search = useDebouncedCallback((typed: string) => filter("search", typed.trim()), 200);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    // Follows the URL, as after Back, but not while it would overwrite what is being typed.
    if (input.current && document.activeElement !== input.current) input.current.value = view.search ?? "";
  }, [view.search]);
  return (
    <Group gap="sm">
      <TextInput
        ref={input}
        type="search"
        aria-label="Search tables"
        placeholder="Search schema.table"
        leftSection={<IconSearch size={15} />}
        flex="1 1 220px"
        maw={{ sm: 340 }}
        maxLength={200}
        onChange={(event) => search(event.currentTarget.value)}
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
