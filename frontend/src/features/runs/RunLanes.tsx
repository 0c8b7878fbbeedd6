import { Box, Group, Text } from "@mantine/core";
import { IconFlagFilled } from "@tabler/icons-react";
import type { ReactNode } from "react";
import type { Run, Schemas } from "@/api/client";
import { bytes, compact, duration, percent, plural, secondsBetween } from "@/lib/format";
import { roomyEnd } from "@/lib/timeAxis";
import { Meter } from "@/ui/charts/Meter";
import { type Bar, Swimlanes } from "@/ui/charts/Swimlanes";
import { blockedOn, colorOf, shareOf, WAITING } from "./phases";

const SHORT: Record<string, string> = {
  "scanning heap": "scan",
  "vacuuming indexes": "indexes",
  "vacuuming heap": "heap",
  "cleaning up indexes": "cleanup",
  "acquiring sample rows": "sample",
  "truncating heap": "truncate",
  "performing final cleanup": "finish",
  initializing: "start",
  [WAITING]: "waiting",
};
// A run is first seen up to one sample late; only a longer blank needs explaining.
const WORTH_MARKING_S = 1.5;

function subject(run: Run, phase: string, indexOid: number | null): { labels: string[]; full: string } {
  if (indexOid === null) return { labels: [phase, SHORT[phase] ?? phase], full: phase };
  const index = run.indexes.find(({ oid }) => oid === indexOid);
  const name = index?.name ?? `index ${indexOid}`;
  const facts = index ? ` (${index.method}${index.size_bytes === null ? "" : `, ${bytes(index.size_bytes)}`})` : "";
  const bare = name.startsWith(`${run.table}_`) ? `…${name.slice(`${run.table}_`.length)}` : name;
  return { labels: [name, bare], full: `${phase}: ${name}${facts}` };
}

function barsOf(run: Run, lane: Schemas["LaneView"], leader: boolean): Bar[] {
  const bars = lane.spans.map((span, position): Bar => {
    const { labels, full } = subject(run, span.phase, span.index_oid);
    const open = lane.pid !== null && run.ended_at === null && position === lane.spans.length - 1;
    const asleep = span.delay_ms ? `, ${duration(span.delay_ms / 1000)} of it asleep` : "";
    // Only the server's record knows how many heap blocks fell within one span.
    const counted = span.delay_ms !== null && span.index_oid === null && span.blocks_done;
    const blocks = counted ? `, ${plural(counted, "block")} done or skipped` : "";
    return {
      key: `${span.pid} ${span.started_at} ${span.phase}`,
      from: secondsBetween(run.started_at, span.started_at),
      to: secondsBetween(run.started_at, span.ended_at),
      color: colorOf(run.kind, span.phase),
      labels,
      description: `${full}${blocks}, ${duration(secondsBetween(span.started_at, span.ended_at))}${asleep}, pid ${span.pid}`,
      look: span.phase === WAITING ? "idle" : open ? "active" : "past",
    };
  });
  const firstSeen = bars[0]?.from ?? 0;
  if (!leader || firstSeen < WORTH_MARKING_S) return bars;
  const description = `not recorded, ${duration(firstSeen)}`;
  return [
    { key: "unseen", from: 0, to: firstSeen, color: "", labels: ["not recorded"], description, look: "idle" },
    ...bars,
  ];
}

function Status({ run, process }: { run: Run; process: Schemas["ProcessView"] | undefined }): ReactNode {
  if (!process || process.phase === WAITING) {
    return (
      <Text size="xs" c="dimmed" truncate>
        {process ? WAITING : "finished"}
      </Text>
    );
  }
  const share = shareOf(process.blocks_done, process.blocks_total);
  const { labels, full } = subject(run, process.phase, process.index_oid);
  const blocked = blockedOn(process.wait_event);
  return (
    <Group gap={8} wrap="nowrap" title={full}>
      {/* Index names tend to differ at the end. */}
      <Text size="xs" fw={500} truncate={process.index_oid === null ? "end" : "start"} ta="left" flex={1}>
        <bdi>{labels[0]}</bdi>
      </Text>
      {process.index !== null && process.index === run.slowness?.last_index && (
        <IconFlagFilled size={13} role="img" title="Sets the finish time" aria-label="Sets the finish time" />
      )}
      {blocked ? (
        <Text size="xs" fw={600} c="var(--caution)" title={process.wait_event ?? undefined}>
          {blocked}
        </Text>
      ) : process.blocks_done !== null && process.blocks_total === null ? (
        <Text size="xs" title="The processes take blocks as they go, so none has a total of its own.">
          {compact(process.blocks_done)} blocks
        </Text>
      ) : (
        <Group
          gap={4}
          wrap="nowrap"
          title={share === null ? "The server does not report how far this step is." : undefined}
        >
          <Box w={{ base: 32, sm: 44 }}>
            <Meter
              key={`${process.phase} ${process.index_oid}`}
              share={share}
              color={colorOf(run.kind, process.phase)}
              height={5}
            />
          </Box>
          <Text size="xs" w={34} ta="right" c={share === null ? "dimmed" : undefined}>
            {share === null ? "n/a" : percent(share)}
          </Text>
        </Group>
      )}
    </Group>
  );
}

/** The bars as far as they had come at that moment. */
const until = (bars: Bar[], at: number): Bar[] =>
  bars
    .filter(({ from }) => from <= at)
    .map((bar) => (bar.to <= at ? bar : { ...bar, to: at, look: bar.look === "idle" ? "idle" : "active" }));

interface Props {
  run: Run;
  /** Draws a finished run across the whole width, without the column that says what is happening now. */
  settled: boolean;
  end?: number;
  replayAt?: number;
}

export function RunLanes({ run, settled, end, replayAt }: Props): ReactNode {
  const elapsed = secondsBetween(run.started_at, run.observed_at);
  const live = run.ended_at === null;
  const replaying = replayAt !== undefined && replayAt < elapsed;
  const processes = live && run.leader ? [run.leader, ...run.workers] : [];
  const lanes = run.lanes.map((lane, position) => {
    const bars = barsOf(run, lane, position === 0);
    return {
      key: String(position),
      name: position === 0 ? "Leader" : `Worker ${position}`,
      note: String(lane.spans.at(-1)?.pid ?? ""),
      bars: replaying ? until(bars, replayAt) : bars,
      status: !settled && <Status run={run} process={processes.find(({ pid }) => pid === lane.pid)} />,
    };
  });
  return (
    <Swimlanes
      lanes={lanes}
      end={end ?? (settled ? Math.max(elapsed, run.record ? 0.0001 : 1) : roomyEnd(elapsed))}
      now={live ? elapsed : replaying ? replayAt : undefined}
      still={settled}
    />
  );
}
