import { Button, Group, Paper, SegmentedControl, Stack, Text } from "@mantine/core";
import { getRouteApi, useBlocker } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, type Table } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ChangeDialog } from "@/features/changes/ChangeDialog";
import classes from "@/features/changes/SettingRows.module.css";
import { useDrafts } from "@/features/changes/useDrafts";
import { Loaded } from "@/features/Loaded";
import { NEEDS_OPERATOR } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { faultOf, type Reloption, ReloptionRow } from "./ReloptionRow";

const route = getRouteApi("/app/servers/$serverId/tables/$tableId");
const GROUPS: [Reloption["group"], string][] = [
  ["dead_rows", "Vacuum after dead rows"],
  ["inserts", "Vacuum after inserts"],
  ["analyze", "ANALYZE after changes"],
  ["speed", "Speed"],
  ["general", "General"],
  ["freezing", "Freezing"],
];

export function Reloptions({ table }: { table: Table }): ReactNode {
  const toast = Boolean(route.useSearch().toast && table.toast_id);
  const navigate = route.useNavigate();
  const isOperator = useHasRole("operator");
  const [reviewing, setReviewing] = useState(false);
  const path = { server_id: route.useParams().serverId, table_id: table.id };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/tables/{table_id}/reloptions", { params: { path } });
  const all = query.data?.items ?? [];
  const drafts = useDrafts(Object.fromEntries(all.map(({ name, text }) => [name, text ?? ""])));
  const edited = all.filter(({ name }) => name in drafts.edits);
  const faulty = edited.some((option) => faultOf(option, drafts.draftOf(option.name) ?? ""));
  useBlocker({
    disabled: edited.length === 0,
    shouldBlockFn: ({ current, next }) =>
      next.pathname !== current.pathname && !window.confirm("Discard the settings that you have not applied?"),
  });
  const finish = (): void => {
    drafts.discard();
    setReviewing(false);
  };
  return (
    <Loaded query={query}>
      {({ items, unchangeable }) => {
        const obstacle = unchangeable ?? (isOperator ? null : NEEDS_OPERATOR);
        const shown = items.filter(({ name }) => name.startsWith("toast.") === toast);
        return (
          <Stack
            onKeyDown={({ key, target }) =>
              key === "Enter" &&
              target instanceof HTMLInputElement &&
              edited.length > 0 &&
              !faulty &&
              setReviewing(true)
            }
          >
            {obstacle && <Notice tone="info" {...obstacle} />}
            {table.toast_id && (
              <Group gap="sm">
                <SegmentedControl
                  size="xs"
                  aria-label="Settings of"
                  data={["Table", "TOAST"]}
                  value={toast ? "TOAST" : "Table"}
                  onChange={(next) => navigate({ search: { tab: "settings", toast: next === "TOAST" || undefined } })}
                />
                {toast && (
                  <Text size="xs" c="dimmed">
                    TOAST inherits the table's autovacuum settings only while it has none of its own.
                  </Text>
                )}
              </Group>
            )}
            {GROUPS.map(([group, title]) => {
              const options = shown.filter((option) => option.group === group);
              return (
                options.length > 0 && (
                  <Panel
                    key={group}
                    title={title}
                    flush
                    aside={
                      <div className={classes.headings} aria-hidden="true">
                        <span>In force</span>
                        <span>This table</span>
                      </div>
                    }
                  >
                    {options.map((option) => (
                      <ReloptionRow
                        key={option.name}
                        option={option}
                        tableId={table.id}
                        draft={drafts.draftOf(option.name)}
                        disabled={obstacle !== null}
                        onChange={(text) => drafts.type(option.name, text)}
                      />
                    ))}
                  </Panel>
                )
              );
            })}
            {edited.length > 0 && (
              <Paper withBorder shadow="md" p="sm" className={classes.bar}>
                <Text size="sm" fw={500} mr="auto">
                  {plural(edited.length, "change")}
                </Text>
                <Button variant="default" onClick={finish}>
                  Discard
                </Button>
                <Button disabled={faulty} onClick={() => setReviewing(true)}>
                  Review
                </Button>
              </Paper>
            )}
            {reviewing && (
              <ChangeDialog
                tableId={table.id}
                edits={drafts.edits}
                onClose={() => setReviewing(false)}
                onApplied={finish}
              />
            )}
          </Stack>
        );
      }}
    </Loaded>
  );
}
