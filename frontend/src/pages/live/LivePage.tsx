import { Box, Flex, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useLayoutEffect, useState } from "react";
import type { Run, Schemas } from "@/api/client";
import { useDisconnected, vacuumsQuery } from "@/api/stream";
import { Clearances } from "@/features/horizon/Clearances";
import { CancelJob } from "@/features/jobs/jobs";
import { Loaded } from "@/features/Loaded";
import { EndedRuns } from "@/features/runs/EndedRuns";
import { RunCard } from "@/features/runs/RunCard";
import { RecordingNotice } from "@/features/servers/RecordingNotice";
import { BlindSpots } from "@/features/servers/ServerState";
import { useServer, useServerId } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { PageHeader } from "@/ui/PageHeader";
import { Empty, Panel } from "@/ui/Panel";
import { SmoothHeight } from "@/ui/SmoothHeight";
import { TextLink } from "@/ui/TextLink";
import { assignSlots, type Slot } from "./slots";

type Vacuums = Schemas["Vacuums"];

function answer({ items, hidden, incomplete }: Vacuums, stale: boolean): string {
  if (stale) return "What is running now is unknown.";
  const analyzes = items.filter(({ kind }) => kind === "analyze").length;
  const vacuums = items.length - analyzes;
  const workers = items.reduce((total, run) => total + run.workers.length, 0);
  const unseen = hidden ? ` ${plural(hidden, "other")} ${hidden === 1 ? "is" : "are"} hidden: grant pg_monitor.` : "";
  if (items.length === 0) {
    if (hidden)
      return `${plural(hidden, "vacuum")} ${hidden === 1 ? "is" : "are"} running, but hidden: grant pg_monitor.`;
    return incomplete?.detail ?? "Nothing is being vacuumed right now.";
  }
  const what = [vacuums && plural(vacuums, "vacuum"), analyzes && plural(analyzes, "ANALYZE")]
    .filter(Boolean)
    .join(" and ");
  return `${what} ${items.length === 1 ? "is" : "are"} running${workers ? `, with ${plural(workers, "parallel worker")}` : ""}.${unseen}`;
}

function useSlots(running: Run[]): Slot[] {
  const [slots, setSlots] = useState<Slot[]>([]);
  useLayoutEffect(() => {
    // Most tables' TOAST relations are empty, and a card for each would only flicker.
    const worthACard = running.filter((run) => run.toast_of === null || run.counters.heap_blocks_total !== null);
    const assign = (): void => setSlots((before) => assignSlots(before, worthACard, Date.now()));
    assign();
    const timer = window.setInterval(assign, 1000);
    return () => window.clearInterval(timer);
  }, [running]);
  return slots;
}

function Cancel({ run: { job_id: jobId, pid } }: { run: Run }): ReactNode {
  return jobId ? (
    <CancelJob jobId={jobId} size="xs" />
  ) : (
    <Clearances label="Cancel" clearances={[{ action: "cancel", pid, name: null }]} />
  );
}

function Live({ vacuums }: { vacuums: Vacuums }): ReactNode {
  const server = useServer();
  const stale = useDisconnected() || vacuums.stale;
  const slots = useSlots(vacuums.items);
  return (
    <>
      <PageHeader title="Live" answer={answer(vacuums, stale)} />
      <BlindSpots spots={server.blind_spots} />
      {server.recording?.state === "no_extension" && <RecordingNotice />}
      <Flex gap="md" direction={{ base: "column", xl: "row" }}>
        <Stack flex={1} miw={0} gap="sm">
          {slots.map(({ key, run }) => (
            <SmoothHeight key={key}>
              <RunCard
                key={run.id}
                run={run}
                stale={stale}
                inPlace
                actions={!run.ended_at && !stale && <Cancel run={run} />}
              />
            </SmoothHeight>
          ))}
          {slots.length === 0 && !vacuums.incomplete && !stale && (
            <Panel>
              <Empty title="All quiet">
                A vacuum appears here as soon as it starts. Meanwhile,{" "}
                <TextLink underline="always" to="/servers/$serverId/tables" params={{ serverId: server.id }}>
                  see which table is next
                </TextLink>
                .
              </Empty>
            </Panel>
          )}
        </Stack>
        <Box w={{ xl: 340 }}>
          <EndedRuns />
        </Box>
      </Flex>
    </>
  );
}

export function LivePage(): ReactNode {
  return <Loaded query={useQuery(vacuumsQuery(useServerId()))}>{(vacuums) => <Live vacuums={vacuums} />}</Loaded>;
}
