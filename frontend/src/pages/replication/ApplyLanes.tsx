import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { capitalized, count, percent, qualified, secondsBetween } from "@/lib/format";
import { Key } from "@/ui/charts/Key";
import { type Bar, Swimlanes } from "@/ui/charts/Swimlanes";

type Process = Schemas["ApplyProcess"];
type State = NonNullable<Process["state"]>;

const SHOWN_S = 60;
// In the order in which a slice is filled. Idle time is left blank.
const COLORS: [State, string][] = [
  ["applying", "#2563eb"],
  ["dispatching", "#0f766e"],
  ["dependency wait", "#b45309"],
  ["commit wait", "#7c3aed"],
  ["lock wait", "#dc2626"],
  ["waiting for workers", "#64748b"],
];
const NAMES = { leader: "Leader", pool: "Worker", streaming: "Parallel", sync: "Copy" };

function barsOf({ slices }: Process, at: string): Bar[] {
  const bars: Bar[] = [];
  for (const slice of slices) {
    let from = SHOWN_S - secondsBetween(slice.started_at, at);
    const length = secondsBetween(slice.started_at, slice.ended_at);
    for (const [state, color] of COLORS) {
      const share = slice.shares[state] ?? 0;
      const [last, to] = [bars.at(-1), from + share * length];
      if (share < 0.02) continue;
      // A state that goes on is one bar.
      if (last?.description === state && from - last.to < 0.02 * length) last.to = to;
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

function busyShare({ slices }: Process): number {
  const lengths = slices.map(({ started_at: from, ended_at: to }) => secondsBetween(from, to));
  const busy = slices.reduce((sum, { shares }, place) => sum + (shares.applying ?? 0) * (lengths[place] ?? 0), 0);
  return busy / (lengths.reduce((sum, length) => sum + length, 0) || 1);
}

function Status({ process }: { process: Process }): ReactNode {
  const { state, table, transaction, waiting_for_pid: awaited } = process;
  const name = table && qualified(table.schema, table.name);
  const doing = state === "applying" && name ? name : `${state ?? "hidden"}${awaited ? ` for ${awaited}` : ""}`;
  const about = transaction && `Transaction ${transaction.remote_xid} of the publisher${name ? `, in ${name}` : ""}`;
  return (
    <Group gap={8} wrap="nowrap" title={about ?? undefined}>
      <Text size="xs" fw={state === "idle" ? 400 : 500} c={state === "idle" ? "dimmed" : undefined} truncate flex={1}>
        {doing}
      </Text>
      {transaction && (
        <Text size="xs" flex="none">
          {count(transaction.changes_done)} of {count(transaction.changes_total)}
        </Text>
      )}
      {process.measured && (
        <Text size="xs" c="dimmed" flex="none" w={64} ta="right" title="Time spent applying, in the last minute">
          {percent(busyShare(process))} busy
        </Text>
      )}
    </Group>
  );
}

export function ApplyLanes({ processes, at }: { processes: Process[]; at: string }): ReactNode {
  const workers = processes.filter(({ role }) => role === "pool");
  const lanes = processes.map((process) => ({
    key: String(process.pid),
    name: process.role === "pool" ? `Worker ${workers.indexOf(process) + 1}` : NAMES[process.role],
    note: String(process.pid),
    bars: barsOf(process, at),
    status: <Status process={process} />,
  }));
  const seen = new Set(lanes.flatMap(({ bars }) => bars.map(({ description }) => description)));
  return (
    <Stack gap={2}>
      <Swimlanes
        lanes={lanes}
        end={SHOWN_S}
        tick={(mark) => (mark === SHOWN_S ? "now" : `−${SHOWN_S - mark} s`)}
        still
      />
      <Group gap="4px 14px" fz="xs">
        {COLORS.filter(([state]) => seen.has(state)).map(([state, color]) => (
          <Key key={state} color={color}>
            {capitalized(state)}
          </Key>
        ))}
        <Text size="xs" c="dimmed">
          {workers.length > 0 && "A worker's bars divide the time between two looks by how it was spent. "}
          {workers.length > 0 ? "Other" : "The"} lanes show what each look found.
        </Text>
      </Group>
    </Stack>
  );
}
