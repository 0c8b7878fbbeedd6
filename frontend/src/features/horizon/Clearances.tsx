import { Group, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, reread, type Schemas, unwrap } from "@/api/client";
import type { Role } from "@/api/session";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";

/** An action that removes something from vacuum's way: a statement, a session, a prepared transaction or a slot. */
type Clearance = Pick<Schemas["Clearance"], "action" | "pid" | "name"> & Partial<Schemas["Clearance"]>;

const PATH = "/api/v1/servers/{server_id}/clearances";
const ACTIONS: Record<Clearance["action"], { label: string; outcome: string }> = {
  cancel: { label: "Cancel the statement", outcome: "The statement was told to cancel." },
  terminate: { label: "End the session", outcome: "The session was told to end." },
  disconnect: { label: "End the session", outcome: "The session was told to end." },
  commit_prepared: { label: "Commit it", outcome: "The prepared transaction was committed." },
  rollback_prepared: { label: "Roll it back", outcome: "The prepared transaction was rolled back." },
  drop_slot: { label: "Drop the slot", outcome: "The replication slot was dropped." },
};

const roleFor = ({ pid }: Clearance): Role => (pid ? "operator" : "admin");
const placeOf = ({ server_name: standby }: Clearance): string => (standby ? ` on ${standby}` : "");

function ClearanceDialog({ clearance, onClose }: { clearance: Clearance; onClose: () => void }): ReactNode {
  const pageServerId = useServerId();
  const serverId = clearance.server_id ?? pageServerId;
  const params = { path: { server_id: serverId } };
  const { label, outcome } = ACTIONS[clearance.action];
  return (
    <PreviewDialog
      title={label + placeOf(clearance)}
      label={label}
      dismiss="Leave it"
      needs={roleFor(clearance)}
      // The preview gives the obstacles, since the target may be on a standby, which has its own permission to act.
      allowedWhenReadOnly
      onClose={onClose}
      request={{ ...clearance, server_id: serverId }}
      loadPreview={(body) => unwrap(http.POST(`${PATH}/preview`, { params, body }))}
      describe={(plan) => ({
        title: plan.summary + placeOf(clearance),
        summary: (
          <>
            <Text size="sm">
              {plan.about} {plan.query && "This is its latest query:"}
            </Text>
            {plan.query && <CodeBlock label="Its query" text={plan.query} maxHeight={120} />}
            {plan.query && <Text size="sm">This is the SQL to run:</Text>}
          </>
        ),
        locking: `The SQL locks no table${plan.database ? `, and runs in database ${plan.database}` : ""}.`,
        warning: { detail: "This cannot be undone.", hint: plan.loses },
      })}
      apply={async (target, { seen }, confirm) => {
        await unwrap(http.POST(PATH, { params, body: { ...target, seen, confirm } }));
        void reread("/changes");
        confirmDone(`${outcome} The page will show it within seconds.`);
        onClose();
      }}
    />
  );
}

interface Props {
  clearances: Clearance[];
  /** Replaces each action's own label. */
  label?: string;
  /** Highlights the first button as the recommended one. */
  leading?: boolean;
}

export function Clearances({ clearances, label, leading }: Props): ReactNode {
  const [chosen, setChosen] = useState<Clearance | null>(null);
  if (!chosen && clearances.length === 0) return null;
  const hasSeveralPids = new Set(clearances.map(({ pid }) => pid)).size > 1;
  // pgvac cannot know whether a prepared transaction should be committed or rolled back.
  const recommendsFirst = leading && !clearances.some(({ action }) => action === "commit_prepared");
  return (
    <Group gap="xs">
      {clearances.map((clearance, index) => (
        <RoleButton
          key={`${clearance.action} ${clearance.pid} ${clearance.server_id}`}
          size="xs"
          needs={roleFor(clearance)}
          variant={recommendsFirst && index === 0 ? undefined : "default"}
          onClick={() => setChosen(clearance)}
        >
          {label ?? ACTIONS[clearance.action].label}
          {hasSeveralPids && ` of ${clearance.pid}`}
          {placeOf(clearance)}
        </RoleButton>
      ))}
      {chosen && <ClearanceDialog clearance={chosen} onClose={() => setChosen(null)} />}
    </Group>
  );
}
