import { Button, Group, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { useHasRole } from "@/api/session";
import { Failure, Loaded } from "@/features/Loaded";
import { Confirmation, Terms } from "@/features/preview/parts";
import { useServer } from "@/features/servers/useServer";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";

type Clearance = Schemas["Clearance"];

const VERBS: Record<Clearance["action"], string> = {
  cancel: "Cancel the statement",
  terminate: "End the session",
  commit_prepared: "Commit it",
  rollback_prepared: "Roll it back",
  drop_slot: "Drop the slot",
};
const NEEDS_ADMIN = { detail: "Only an admin can do this.", hint: null };

function ClearanceDialog({ clearance, onClose }: { clearance: Clearance; onClose: () => void }): ReactNode {
  const server = useServer();
  const [typed, setTyped] = useState("");
  const params = { path: { server_id: server.id } };
  const preview = api.useQuery(
    "post",
    "/api/v1/servers/{server_id}/clearances/preview",
    { params, body: clearance },
    { gcTime: 0, staleTime: Infinity },
  );
  const act = api.useMutation("post", "/api/v1/servers/{server_id}/clearances", {
    onSuccess: () => {
      void reread("/changes");
      confirmDone("Done. The screen follows within seconds.");
      onClose();
    },
    // It has moved on, and what is there now has to be confirmed anew.
    onError: () => {
      setTyped("");
      void preview.refetch();
    },
  });
  const plan = preview.error ? undefined : preview.data;
  const ranked = useHasRole("admin") || clearance.pid ? null : NEEDS_ADMIN;
  const obstacle = server.read_only ?? ranked ?? plan?.obstacle;
  return (
    <Dialog
      title={plan?.summary ?? VERBS[clearance.action]}
      size={640}
      onClose={onClose}
      dismiss="Leave it"
      submit={{
        label: VERBS[clearance.action],
        danger: true,
        busy: act.isPending,
        disabled: !plan || Boolean(obstacle) || typed !== plan.confirmation,
        onSubmit: () => plan && act.mutate({ params, body: { ...clearance, seen: plan.seen, confirm: typed } }),
      }}
    >
      <Loaded query={{ ...preview, data: plan }}>
        {({ about, query, sql, database, privilege, loses, confirmation }) => (
          <>
            <Text size="sm">{about}</Text>
            {query && <CodeBlock label="Its query" text={query} maxHeight={120} />}
            <CodeBlock label="SQL to run" text={sql} />
            <Terms privilege={privilege}>
              It takes no table lock{database && `, and runs in database ${database}`}.
            </Terms>
            {obstacle ? (
              <Notice tone="warning" detail="This cannot be undone." hint={loses} />
            ) : (
              <Confirmation
                detail="This cannot be undone."
                hint={loses}
                words={confirmation}
                typed={typed}
                onChange={setTyped}
              />
            )}
          </>
        )}
      </Loaded>
      {obstacle && <Notice tone="info" {...obstacle} />}
      <Failure error={preview.error ? null : act.error} />
    </Dialog>
  );
}

interface Props {
  clearances: Clearance[];
  label?: string;
  /** The first is the main button of its place, unless pgvac cannot know which is right. */
  leading?: boolean;
}

/** A button for each way to get something out of vacuum's way. */
export function Clearances({ clearances, label, leading }: Props): ReactNode {
  const [chosen, setChosen] = useState<Clearance | null>(null);
  if (!useHasRole("operator") || !(chosen || clearances.length)) return null;
  const severalPids = new Set(clearances.map(({ pid }) => pid)).size > 1;
  const even = clearances.some(({ action }) => action === "commit_prepared");
  return (
    <Group gap="xs">
      {clearances.map((one, place) => (
        <Button
          key={`${one.action} ${one.pid}`}
          size="xs"
          variant={leading && !even && place === 0 ? undefined : "default"}
          onClick={() => setChosen(one)}
        >
          {label ?? VERBS[one.action]}
          {severalPids && ` of ${one.pid}`}
        </Button>
      ))}
      {chosen && <ClearanceDialog clearance={chosen} onClose={() => setChosen(null)} />}
    </Group>
  );
}
