import { Button, Group, NativeSelect, Stack } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { type ChangeFilter, ChangeList } from "@/features/changes/ChangeList";
import { BASE } from "@/lib/address";
import { SearchField } from "@/ui/forms/SearchField";

const route = getRouteApi("/app/servers/$serverId/jobs");
const CATEGORIES: { value: "settings" | "jobs" | "clearances" | "trouble"; label: string; filter: ChangeFilter }[] = [
  { value: "settings", label: "Changes to settings", filter: { kind: ["reloptions", "settings", "throttle"] } },
  { value: "jobs", label: "Jobs", filter: { kind: ["job"] } },
  { value: "clearances", label: "Cancels and cleared blockers", filter: { kind: ["clearance"] } },
  {
    value: "trouble",
    label: "Refused or failed",
    filter: { state: ["refused", "failed", "incomplete", "unconfirmed"] },
  },
];

export function Audit(): ReactNode {
  const { serverId } = route.useParams();
  const view = route.useSearch();
  const navigate = route.useNavigate();
  const updateView = (part: typeof view): void =>
    void navigate({ search: { ...view, page: undefined, ...part }, replace: !part.page });
  const filter = { search: view.search, ...CATEGORIES.find(({ value }) => value === view.show)?.filter };
  const exportUrl = (format: string): string => {
    const query = new URLSearchParams({ format, search: filter.search ?? "" });
    for (const kind of filter.kind ?? []) query.append("kind", kind);
    for (const state of filter.state ?? []) query.append("state", state);
    return `${BASE}/api/v1/servers/${serverId}/changes/export?${query}`;
  };
  return (
    <Stack gap="sm">
      <Group gap="sm">
        <SearchField
          label="Search the audit trail"
          placeholder="Search by user, table, SQL or error"
          value={view.search}
          onChange={(typed) => updateView({ search: typed || undefined })}
        />
        <NativeSelect
          aria-label="Show"
          mr="auto"
          data={[{ value: "", label: "Everything" }, ...CATEGORIES.map(({ value, label }) => ({ value, label }))]}
          value={view.show ?? ""}
          onChange={({ currentTarget }) =>
            updateView({ show: CATEGORIES.find(({ value }) => value === currentTarget.value)?.value })
          }
        />
        <Button.Group>
          {["csv", "json"].map((format) => (
            <Button
              key={format}
              component="a"
              variant="default"
              leftSection={<IconDownload size={15} />}
              href={exportUrl(format)}
            >
              {format.toUpperCase()}
            </Button>
          ))}
        </Button.Group>
      </Group>
      <ChangeList filter={filter} page={view.page} onPage={(page) => updateView({ page })} />
    </Stack>
  );
}
