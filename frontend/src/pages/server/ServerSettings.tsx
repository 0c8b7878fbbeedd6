import { Button, NativeSelect, Paper, Stack, Text, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { ResetButton } from "@/features/changes/ResetButton";
import rows from "@/features/changes/SettingRows.module.css";
import { SettingsDialog } from "@/features/changes/SettingsDialog";
import { TemporaryValue } from "@/features/changes/Temporary";
import { useDrafts } from "@/features/changes/useDrafts";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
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
  ["replication", "Logical replication"],
  ["reporting", "Reporting"],
];

/** What ALTER SYSTEM has set, loaded or not. */
const writtenOf = ({ altered }: Setting): string => altered ?? "";

function inForce({ value, unit }: Setting): string | null {
  if (typeof value !== "number") return value === null ? null : value ? "on" : "off";
  if (unit === "kB" && value > 0 && value % 1024 === 0) return `${count(value / 1024)} MB`;
  return `${value.toLocaleString("en-US", { maximumSignificantDigits: 15 })} ${value === -1 ? "" : (unit ?? "")}`;
}

/** The preview checks a value with a unit. */
function faultOf({ kind, minimum, maximum, unit }: Setting, text: string): string | null {
  if (text === "" || kind === "boolean" || (unit && /^[\d.]+[A-Za-z]+$/.test(text))) return null;
  const readable = (kind === "integer" ? /^-?\d+$/ : /^-?\d*\.?\d+$/).test(text);
  return readable && Number(text) >= minimum && Number(text) <= maximum
    ? null
    : `Give ${count(minimum)} to ${count(maximum)}${unit ? ` ${unit}, or add a unit` : ", in digits only"}.`;
}

interface RowProps {
  setting: Setting;
  draft: string | undefined;
  disabled: boolean;
  onChange: (text: string) => void;
}

function SettingRow({ setting, draft, disabled, onChange }: RowProps): ReactNode {
  const text = draft ?? writtenOf(setting);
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
          {inForce(setting) ?? (
            <Unknown why="pgvac's role or database has a value of its own, which hides the server's." />
          )}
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
      <TemporaryValue name={setting.name} />
    </div>
  );
}

export function ServerSettings(): ReactNode {
  const isAdmin = useHasRole("admin");
  const params = { path: { server_id: useServerId() } };
  const query = api.useQuery("get", "/api/v1/servers/{server_id}/settings", { params });
  const [reviewing, setReviewing] = useState(false);
  const all = query.data?.items ?? [];
  const drafts = useDrafts(Object.fromEntries(all.map((setting) => [setting.name, writtenOf(setting)])));
  const edited = all.filter(({ name }) => name in drafts.edits);
  const waiting = all.filter((setting) => setting.pending_restart);
  const ready = edited.length > 0 && !edited.some((setting) => faultOf(setting, drafts.draftOf(setting.name) ?? ""));
  const finish = (): void => {
    drafts.discard();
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
      {waiting.length > 0 && (
        <Notice
          tone="warning"
          detail={`A restart of the server ${waiting.every(({ pending }) => pending) ? "will" : "may"} change:`}
          hint={waiting.map(({ name, pending }) => (pending ? `${name} to ${pending}` : name)).join(", ")}
        />
      )}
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
                    draft={drafts.draftOf(setting.name)}
                    disabled={!isAdmin}
                    onChange={(text) => drafts.type(setting.name, text)}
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
      {reviewing && <SettingsDialog edits={drafts.edits} onClose={() => setReviewing(false)} onApplied={finish} />}
    </Stack>
  );
}
