import { Box, Group, Text } from "@mantine/core";
import { IconFlagFilled } from "@tabler/icons-react";
import type { ReactNode } from "react";
import type { Run, Schemas } from "@/api/client";
import { bytes, compact, duration, percent, plural, secondsBetween } from "@/lib/format";
import { roomyEnd } from "@/lib/timeAxis";
import { Meter } from "@/ui/charts/Meter";
import { type Bar, Swimlanes } from "@/ui/charts/Swimlanes";
import { Name } from "@/ui/Name";
import { laneNote, pidsOf } from "./lanePids";
import { BLOCKER_NAMES, phaseColor, shortPhase, WAITING } from "./phases";

// A run is first sampled up to a second late, so only a longer blank at its start needs a label.
const MIN_MARKED_GAP_S = 1.5;
const SLOWEST_INDEX = "This index decides when the pass ends";

function describeWork(run: Run, phase: string, indexOid: number | null): { labels: string[]; full: string } {
  if (indexOid === null) return { labels: [phase, shortPhase(phase)], full: phase };
  const index = run.indexes.find(({ oid }) => oid === indexOid);
  const name = index?.name ?? `index ${indexOid}`;
  const details = index ? ` (${index.method}${index.size_bytes === null ? "" : `, ${bytes(index.size_bytes)}`})` : "";
  const bare = name.startsWith(`${run.table}_`) ? `…${name.slice(`${run.table}_`.length)}` : name;
  return { labels: [name, bare], full: `${phase}: ${name}${details}` };
}

function barsOf(run: Run, lane: Schemas["LaneView"], leader: boolean): Bar[] {
  const isShared = pidsOf(lane).length > 1;
  const bars = lane.spans.map((span, position): Bar => {
    const { labels, full } = describeWork(run, span.phase, span.index_oid);
    const open = lane.pid !== null && run.ended_at === null && position === lane.spans.length - 1;
    const asleep = span.delay_ms ? `, ${duration(span.delay_ms / 1000)} of it asleep` : "";
    // Only spans from the history buffer, which also have a delay, count their own heap blocks.
    const counted = span.delay_ms !== null && span.index_oid === null && span.blocks_done;
    const blocks = counted ? `, ${plural(counted, "block")} done or skipped` : "";
    return {
      key: `${span.pid} ${span.started_at} ${span.phase}`,
      from: secondsBetween(run.started_at, span.started_at),
      to: secondsBetween(run.started_at, span.ended_at),
      color: phaseColor(span.phase),
      labels: isShared ? [`${labels[0]} (pid ${span.pid})`, ...labels] : labels,
      description: `${full}${blocks}, ${duration(secondsBetween(span.started_at, span.ended_at))}${asleep}, pid ${span.pid}`,
      look: span.phase === WAITING ? "idle" : open ? "active" : "past",
    };
  });
  const firstSeen = bars[0]?.from ?? 0;
  if (!leader || firstSeen < MIN_MARKED_GAP_S) return bars;
  const description = `not observed, ${duration(firstSeen)}`;
  return [
    { key: "unseen", from: 0, to: firstSeen, color: "", labels: ["not observed", ""], description, look: "idle" },
    ...bars,
  ];
}

function ProcessProgress({ process }: { process: Schemas["ProcessView"] }): ReactNode {
  const { blocked_by: blocker, blocks_done: done, blocks_total: total } = process;
  if (blocker) {
    return (
      <Text size="xs" fw={600} c="var(--caution)" flex="none" title={process.wait_event ?? undefined}>
        {BLOCKER_NAMES[blocker]}
      </Text>
    );
  }
  if (done !== null && total === null) {
    return (
      <Text size="xs" flex="none" title="The processes claim blocks as they go, so none has a total of its own.">
        {compact(done)} blocks
      </Text>
    );
  }
  const fraction = done === null || !total ? null : Math.min(done / total, 1);
  const title = fraction === null ? "The server does not report how far this phase has come." : undefined;
  return (
    <Group gap={4} wrap="nowrap" flex="none" title={title}>
      <Box w={{ base: 32, sm: 44 }}>
        <Meter
          key={`${process.phase} ${process.index_oid}`}
          fraction={fraction}
          color={phaseColor(process.phase)}
          height={5}
        />
      </Box>
      <Text size="xs" w={34} ta="right" c={fraction === null ? "dimmed" : undefined}>
        {fraction === null ? "n/a" : percent(fraction)}
      </Text>
    </Group>
  );
}

function ProcessStatus({ run, process }: { run: Run; process: Schemas["ProcessView"] | undefined }): ReactNode {
  if (!process || process.phase === WAITING) {
    return (
      <Text size="xs" c="dimmed" truncate>
        {process ? WAITING : run.ended_at === null ? "finished" : "ended"}
      </Text>
    );
  }
  const { labels, full } = describeWork(run, process.phase, process.index_oid);
  return (
    <Group gap={8} wrap="nowrap" title={full}>
      <Text size="xs" fw={500} lh={1.2} flex={1} miw={0}>
        <Name>{labels[0] ?? full}</Name>
      </Text>
      {process.index !== null && process.index === run.slowness?.last_index && (
        <IconFlagFilled size={13} role="img" title={SLOWEST_INDEX} aria-label={SLOWEST_INDEX} />
      )}
      <ProcessProgress process={process} />
    </Group>
  );
}

/** Returns the bars as far as they had come at that moment. */
const barsAt = (bars: Bar[], at: number): Bar[] =>
  bars
    .filter(({ from }) => from <= at)
    .map((bar) => (bar.to <= at ? bar : { ...bar, to: at, look: bar.look === "idle" ? "idle" : "active" }));

interface Props {
  run: Run;
  /** Draws an ended run across the whole width, without the column that says what each process is doing. */
  history: boolean;
  end?: number;
  replayAt?: number;
}

export function RunLanes({ run, history, end, replayAt }: Props): ReactNode {
  const elapsed = secondsBetween(run.started_at, run.observed_at);
  const live = run.ended_at === null;
  const replaying = replayAt !== undefined && replayAt < elapsed;
  const processes = live && run.leader ? [run.leader, ...run.workers] : [];
  const lanes = run.lanes.map((lane, position) => {
    const bars = barsOf(run, lane, position === 0);
    return {
      key: String(position),
      name: position === 0 ? "Leader" : `Worker ${position}`,
      note: laneNote(run, lane, replaying ? replayAt : undefined),
      bars: replaying ? barsAt(bars, replayAt) : bars,
      status: !history && <ProcessStatus run={run} process={processes.find(({ pid }) => pid === lane.pid)} />,
    };
  });
  return (
    <Swimlanes
      lanes={lanes}
      end={end ?? (history ? Math.max(elapsed, run.record ? 0.0001 : 1) : roomyEnd(elapsed))}
      now={live ? elapsed : replaying ? replayAt : undefined}
      still={history}
    />
  );
}
