import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { KeepOrUndo } from "@/features/changes/Temporary";
import { useServerId } from "@/features/servers/useServer";
import { Tag } from "@/ui/Tag";
import { Time } from "@/ui/Time";
import classes from "./SettingsForm.module.css";

const MAX_CHANGES = 200;

/** Shows a setting's expiry while a temporary change has set it. Without a table, the setting is the server's. */
export function TemporaryValue({ name, tableId }: { name: string; tableId?: string }): ReactNode {
  const kind: Schemas["ChangeView"]["kind"][] = [tableId ? "reloptions" : "settings"];
  const query = { expiring: true, kind, table_id: tableId, limit: MAX_CHANGES };
  const params = { path: { server_id: useServerId() }, query };
  const expiring = api.useQuery("get", "/api/v1/servers/{server_id}/changes", { params });
  const change = expiring.data?.items.find(({ expiring_names: names }) => names.includes(name));
  if (!change?.expires_at) return null;
  const lateReason = change.expiry_progress?.error;
  const otherNames = change.expiring_names.filter((other) => other !== name);
  const oldValue = change.display_before[name];
  return (
    <div className={classes.temporary}>
      <Tag tone={lateReason ? "caution" : "active"}>{lateReason ? "Expiry is late" : "Temporary"}</Tag>
      <Text size="xs" flex="1 1 200px">
        {lateReason ? (
          <>
            This value should have expired <Time at={change.expires_at} />. {lateReason.detail}
          </>
        ) : (
          <>
            {oldValue ? `Goes back to ${oldValue}` : "Will be reset"} <Time at={change.expires_at} />. Set by{" "}
            {change.actor}.
          </>
        )}
        {otherNames.length > 0 && ` Keep and Undo also apply to ${otherNames.join(", ")}.`}
      </Text>
      <KeepOrUndo
        change={change}
        size="compact-xs"
        settingName={name}
        isEdited={change.expiry_progress?.edited?.includes(name)}
      />
    </div>
  );
}
