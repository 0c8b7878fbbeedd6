import { useNavigate, useSearch } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { Loaded } from "@/features/Loaded";
import { useServer } from "@/features/server/useServer";
import { Dialog } from "@/ui/Dialog";
import { RunCard } from "./RunCard";

/** Puts a run in the URL, where OpenedRun finds it. */
export function useOpenRun(): (runId: string | undefined) => void {
  const navigate = useNavigate();
  return (run) => void navigate({ to: ".", search: (rest) => ({ ...rest, run }), resetScroll: false });
}

function RunDialog({ runId }: { runId: string }): ReactNode {
  const path = { server_id: useServer().id, run_id: runId };
  const run = api.useQuery("get", "/api/v1/servers/{server_id}/runs/{run_id}", { params: { path } });
  const open = useOpenRun();
  const how = run.data && (run.data.record ? ", as the server recorded it" : ", as it was sampled");
  return (
    <Dialog title={`An ended vacuum${how ?? ""}`} size={1000} onClose={() => open(undefined)}>
      <Loaded query={run}>{(found) => <RunCard run={found} />}</Loaded>
    </Dialog>
  );
}

export function OpenedRun(): ReactNode {
  const runId = useSearch({ strict: false }).run;
  return runId && <RunDialog runId={runId} />;
}
