import { Group, SegmentedControl, Stack, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, type Schemas, type Table } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ChangeDialog } from "@/features/changes/ChangeDialog";
import { Loaded } from "@/features/Loaded";
import { exactNumber, type SettingField } from "@/features/settings/SettingRow";
import { SettingsForm } from "@/features/settings/SettingsForm";
import { Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";

type Reloption = Schemas["ReloptionView"];

const route = getRouteApi("/app/servers/$serverId/tables/$tableId");
const GROUPS: Record<Reloption["group"], string> = {
  dead_rows: "Vacuum after dead rows",
  inserts: "Vacuum after inserts",
  analyze: "ANALYZE after changes",
  speed: "Speed",
  general: "General",
  freezing: "Freezing",
};
const SOURCES: Record<Reloption["effective"]["source"], string> = {
  table: "set on this table",
  main_table: "inherited from the table",
  database: "database setting",
  server: "server setting",
  default: "built-in default",
  unknown: "server setting",
};
const CHOICES: Partial<Record<Reloption["kind"], string[]>> = {
  boolean: ["true", "false"],
  choice: ["auto", "on", "off"],
};

function inForce({ unit, effective: { value, setting } }: Reloption): ReactNode {
  if (value === null) {
    return <Unknown why={`pgvac's role has its own ${setting}, which hides the server's. Reset it for that role.`} />;
  }
  if (typeof value !== "number") return String(value);
  return unit && value > 0 ? `${exactNumber(value)} ${unit}` : exactNumber(value);
}

const toField = (option: Reloption): SettingField => ({
  ...option,
  stored: option.text ?? "",
  inForce: <span title={option.effective.setting ?? undefined}>{inForce(option)}</span>,
  source: SOURCES[option.effective.source],
  isSetHere: option.effective.source === "table",
  choices: CHOICES[option.kind],
});

/** The Settings tab of a table, which has its vacuum-related storage parameters. */
export function Reloptions({ table }: { table: Table }): ReactNode {
  const showsToast = Boolean(route.useSearch().toast && table.toast_id);
  const navigate = route.useNavigate();
  const isOperator = useHasRole("operator");
  const params = { path: { server_id: route.useParams().serverId, table_id: table.id } };
  const reloptions = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/reloptions", { params });
  return (
    <Loaded query={reloptions}>
      {({ items, unchangeable }) => (
        <Stack>
          {unchangeable && <Notice tone="info" {...unchangeable} />}
          {!unchangeable && !isOperator && (
            <Notice tone="info" detail="Changing a table's settings needs the operator role." />
          )}
          {table.toast_id && (
            <Group gap="sm">
              <SegmentedControl
                size="xs"
                aria-label="Settings of"
                data={["Table", "TOAST"]}
                value={showsToast ? "TOAST" : "Table"}
                onChange={(next) => navigate({ search: { tab: "settings", toast: next === "TOAST" || undefined } })}
              />
              {showsToast && (
                <Text size="xs" c="dimmed">
                  TOAST inherits the table's autovacuum settings only while it has none of its own.
                </Text>
              )}
            </Group>
          )}
          <SettingsForm
            fields={items.map(toField)}
            groups={GROUPS}
            inputHeading={showsToast ? "Set on its TOAST" : "Set on this table"}
            isShown={({ name }) => name.startsWith("toast.") === showsToast}
            tableId={table.id}
            disabled={Boolean(unchangeable) || !isOperator}
            renderReview={(review) => <ChangeDialog tableId={table.id} {...review} />}
          />
        </Stack>
      )}
    </Loaded>
  );
}
