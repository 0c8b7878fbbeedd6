import { Button, Group, NativeSelect, Stack } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { type ChangeFilter, ChangeList } from "@/features/changes/ChangeList";
import { BASE } from "@/lib/address";
import { SearchField } from "@/ui/SearchField";

const route = getRouteApi("/app/servers/$serverId/jobs");
const SHOWN: { value: "settings" | "jobs" | "clearances" | "trouble"; label: string; filter: ChangeFilter }[] = [
  { value: "settings", label: "Settings", filter: { kind: ["reloptions", "settings", "throttle"] } },
  { value: "jobs", label: "Jobs", filter: { kind: ["job"] } },
  { value: "clearances", label: "Clearing the way", filter: { kind: ["clearance"] } },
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
  const change = (part: typeof view): void =>
    void navigate({ search: { ...view, page: undefined, ...part }, replace: !part.page });
  const filter = { search: view.search, ...SHOWN.find(({ value }) => value === view.show)?.filter };
  const pairs = Object.entries(filter).flatMap(([key, values]) => [values ?? []].flat().map((value) => [key, value]));
  return (
    <Stack gap="sm">
      <Group gap="sm">
        <SearchField
          label="Search the audit trail"
          placeholder="Search who, table, SQL or error"
          value={view.search}
          onChange={(typed) => change({ search: typed || undefined })}
        />
        <NativeSelect
          aria-label="Show"
          mr="auto"
          data={[{ value: "", label: "Everything" }, ...SHOWN.map(({ value, label }) => ({ value, label }))]}
          value={view.show ?? ""}
          onChange={({ currentTarget }) =>
            change({ show: SHOWN.find(({ value }) => value === currentTarget.value)?.value })
          }
        />
        <Button.Group>
          {["csv", "json"].map((format) => (
            <Button
              key={format}
              component="a"
              variant="default"
              leftSection={<IconDownload size={15} />}
              href={`${BASE}/api/v1/servers/${serverId}/changes/export?${new URLSearchParams([...pairs, ["format", format]])}`}
            >
              {format.toUpperCase()}
            </Button>
          ))}
        </Button.Group>
      </Group>
      <ChangeList filter={filter} page={view.page} onPage={(page) => change({ page })} />
    </Stack>
  );
}
