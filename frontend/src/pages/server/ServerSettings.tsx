import { Button, NativeSelect, Paper, Stack, Text, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ResetButton } from "@/features/change/ResetButton";
import rows from "@/features/change/SettingRows.module.css";
import { SettingsDialog } from "@/features/change/SettingsDialog";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/server/useServer";
import { count, plural } from "@/lib/format";
import { Unknown } from "@/ui/Figure";
import { Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";

type Setting = Schemas["SettingView"];

const GROUPS: [Setting["group"], string][] = [
  ["speed", "Speed"],
  ["workers", "Workers"],
  ["memory", "Memory"],
  ["triggers", "When autovacuum starts"],
  ["freezing", "Freezing"],
  ["reporting", "Reporting"],
];

function faultOf({ kind, minimum, maximum }: Setting, text: string): string | null {
  if (text === "" || kind === "boolean") return null;
  const readable = (kind === "integer" ? /^-?\d+$/ : /^-?\d*\.?\d+$/).test(text);
  return readable && Number(text) >= minimum && Number(text) <= maximum
    ? null
    : `Give ${count(minimum)} to ${count(maximum)}, in digits only.`;
}

interface RowProps {
  setting: Setting;
  draft: string | undefined;
  disabled: boolean;
  onChange: (text: string) => void;
}

function SettingRow({ setting, draft, disabled, onChange }: RowProps): ReactNode {
  const text = draft ?? setting.altered ?? "";
  return (
    <div className={rows.row} data-edited={draft !== undefined || undefined}>
      <div>
        <Text ff="monospace" size="xs" fw={600}>
          {setting.name}
        </Text>
        <Text size="xs" c="dimmed">
          {setting.description} {setting.needs_restart && "It needs a restart."}
        </Text>
      </div>
      <div>
        <Text size="sm" fw={600}>
          {(typeof setting.value === "boolean" ? (setting.value ? "on" : "off") : setting.value) ?? (
            <Unknown why="pgvac's role or database has a value of its own, which hides the server's." />
          )}{" "}
          {setting.value !== null && setting.value !== -1 && setting.unit}
        </Text>
        <Text size="xs" c={setting.altered === null ? "dimmed" : "var(--mantine-color-anchor)"}>
          {setting.pending_restart ? "until a restart" : setting.altered === null ? setting.source : "ALTER SYSTEM"}
        </Text>
      </div>
      {setting.kind === "boolean" ? (
        <NativeSelect
          aria-label={setting.name}
          size="xs"
          disabled={disabled}
          data={[{ value: "", label: "not altered" }, "on", "off"]}
          value={text}
          onChange={(event) => onChange(event.currentTarget.value)}
        />
      ) : (
        <TextInput
          aria-label={setting.name}
          size="xs"
          placeholder="not altered"
          maxLength={100}
          disabled={disabled}
          value={text}
          error={draft && faultOf(setting, draft)}
          onChange={(event) => onChange(event.currentTarget.value.trim())}
        />
      )}
      <div>{text !== "" && !disabled && <ResetButton name={setting.name} onClick={() => onChange("")} />}</div>
    </div>
  );
}

export function ServerSettings(): ReactNode {
  const isAdmin = useHasRole("admin");
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/settings", { params });
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [reviewing, setReviewing] = useState(false);
  const draftOf = ({ name, altered }: Setting): string | undefined =>
    typed[name] === (altered ?? "") ? undefined : typed[name];
  const edited = query.data?.items.filter((setting) => draftOf(setting) !== undefined) ?? [];
  const ready = edited.length > 0 && !edited.some((setting) => faultOf(setting, draftOf(setting) ?? ""));
  const finish = (): void => {
    setTyped({});
    setReviewing(false);
  };
  const headings = (
    <div className={rows.headings} aria-hidden="true">
      <span>In force</span>
      <span>ALTER SYSTEM</span>
    </div>
  );
  return (
    <Stack
      onKeyDown={({ key, target }) => key === "Enter" && target instanceof HTMLInputElement && setReviewing(ready)}
    >
      {!isAdmin && <Notice tone="info" detail="Only an admin can change the server's settings." />}
      <Loaded query={query}>
        {({ items }) =>
          GROUPS.map(([group, title]) => (
            <Panel key={group} title={title} flush aside={headings}>
              {items
                .filter((setting) => setting.group === group)
                .map((setting) => (
                  <SettingRow
                    key={setting.name}
                    setting={setting}
                    draft={draftOf(setting)}
                    disabled={!isAdmin}
                    onChange={(text) => setTyped({ ...typed, [setting.name]: text })}
                  />
                ))}
            </Panel>
          ))
        }
      </Loaded>
      {edited.length > 0 && (
        <Paper withBorder shadow="md" p="sm" className={rows.bar}>
          <Text size="sm" fw={500} mr="auto">
            {plural(edited.length, "change")}
          </Text>
          <Button variant="default" onClick={finish}>
            Discard
          </Button>
          <Button disabled={!ready} onClick={() => setReviewing(true)}>
            Review
          </Button>
        </Paper>
      )}
      {reviewing && (
        <SettingsDialog
          edits={Object.fromEntries(Object.entries(typed).map(([name, text]) => [name, text || null]))}
          onClose={() => setReviewing(false)}
          onApplied={finish}
        />
      )}
    </Stack>
  );
}
