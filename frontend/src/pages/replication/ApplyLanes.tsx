import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { capitalized, count, percent, qualified, secondsBetween } from "@/lib/format";
import { Key } from "@/ui/charts/Key";
import { type Bar, Swimlanes } from "@/ui/charts/Swimlanes";
import { Name } from "@/ui/Name";

type Process = Schemas["ApplyProcess"];
type State = NonNullable<Process["state"]>;

const LANE_SECONDS = 60;
const MIN_VISIBLE_FRACTION = 0.02;
// A slice is filled in this order, and idle time is left blank.
const STATE_COLORS: [State, string][] = [
  ["applying", "#2563eb"],
  ["dispatching", "#0f766e"],
  ["dependency wait", "#b45309"],
  ["commit wait", "#7c3aed"],
  ["lock wait", "#dc2626"],
  ["waiting for workers", "#64748b"],
];
const ROLE_NAMES = { leader: "Leader", pool: "Worker", streaming: "Parallel", sync: "Copy" };

function barsOf({ slices }: Process, observedAt: string): Bar[] {
  const bars: Bar[] = [];
  for (const slice of slices) {
    let from = LANE_SECONDS - secondsBetween(slice.started_at, observedAt);
    const length = secondsBetween(slice.started_at, slice.ended_at);
    for (const [state, color] of STATE_COLORS) {
      const fraction = slice.shares[state] ?? 0;
      const [last, to] = [bars.at(-1), from + fraction * length];
      if (fraction < MIN_VISIBLE_FRACTION) continue;
      // A state that continues into the next slice extends its bar.
      if (last?.description === state && from - last.to < MIN_VISIBLE_FRACTION * length) last.to = to;
      else
        bars.push({
          key: `${slice.started_at} ${state}`,
          from,
          to,
          color,
          labels: [state, ""],
          description: state,
          look: "active",
        });
      from = to;
    }
  }
  return bars.filter(({ to }) => to > 0);
}

function describeActivity({ state, table, waiting_for_pid: awaitedPid }: Process): string {
  if (state === null) return "hidden from the monitoring role";
  if (state === "applying" && table) return qualified(table.schema, table.name);
  const lockedTable = state === "lock wait" && table ? ` on ${qualified(table.schema, table.name)}` : "";
  return `${state}${awaitedPid ? ` for pid ${awaitedPid}` : ""}${lockedTable}`;
}

function LaneStatus({ process }: { process: Process }): ReactNode {
  const { transaction, busy_fraction: busyFraction } = process;
  const isIdle = process.state === "idle";
  return (
    <Group gap={8} wrap="nowrap">
      <Text size="xs" lh={1.15} fw={isIdle ? 400 : 500} c={isIdle ? "dimmed" : undefined} flex={1} miw={0}>
        <Name>{describeActivity(process)}</Name>
      </Text>
      {transaction && (
        <Text size="xs" flex="none" title={`Changes applied of the publisher's transaction ${transaction.remote_xid}`}>
          {count(transaction.changes_done)} of {count(transaction.changes_total)}
        </Text>
      )}
      {busyFraction !== null && (
        <Text size="xs" c="dimmed" flex="none" miw={64} ta="right" title="Time spent applying in the last minute">
          {percent(busyFraction)} busy
        </Text>
      )}
    </Group>
  );
}

export function ApplyLanes({ processes, observedAt }: { processes: Process[]; observedAt: string }): ReactNode {
  const workers = processes.filter(({ role }) => role === "pool");
  const lanes = processes.map((process) => ({
    key: String(process.pid),
    name: process.role === "pool" ? `Worker ${workers.indexOf(process) + 1}` : ROLE_NAMES[process.role],
    note: String(process.pid),
    bars: barsOf(process, observedAt),
    status: <LaneStatus process={process} />,
  }));
  const shownStates = new Set(lanes.flatMap(({ bars }) => bars.map(({ description }) => description)));
  return (
    <Stack gap={2}>
      <Swimlanes
        lanes={lanes}
        end={LANE_SECONDS}
        tick={(seconds) => (seconds === LANE_SECONDS ? "now" : `−${LANE_SECONDS - seconds} s`)}
        still
      />
      <Group gap="4px 14px" fz="xs">
        {STATE_COLORS.filter(([state]) => shownStates.has(state)).map(([state, color]) => (
          <Key key={state} color={color}>
            {capitalized(state)}
          </Key>
        ))}
        <Text size="xs" c="dimmed">
          {workers.length > 0
            ? "A worker's lane shows its measured time in each state. The other lanes show the state at each sample."
            : "Each lane shows the state at each sample."}
        </Text>
      </Group>
    </Stack>
  );
}
