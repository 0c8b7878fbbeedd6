import { ActionIcon, Group, Slider, Stack, Text } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconPlayerPause, IconPlayerPlay } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import { type ReactNode, useEffect, useState } from "react";
import type { Run, Schemas } from "@/api/client";
import { RunLanes } from "@/features/runs/RunLanes";
import { rangeOf } from "@/features/runs/slowness";
import { duration, percent, roughly } from "@/lib/format";

const route = getRouteApi("/app/servers/$serverId/runs/$runId");
const STEPS = 200;
const STEP_MS = 60;

function EstimateAt({
  estimates,
  at,
  total,
}: {
  estimates: Schemas["Estimate"][];
  at: number;
  total: number;
}): ReactNode {
  const estimate = estimates.findLast(({ elapsed_seconds }) => elapsed_seconds <= at);
  if (at >= total) return "Drag the handle, or press Play, to see the run as it was at any moment.";
  if (!estimate) return "There was no estimate at this point.";
  const range = rangeOf(estimate.remaining_seconds);
  return `At ${duration(estimate.elapsed_seconds)}, pgvac estimated ${percent(estimate.share)} done and about ${roughly(estimate.remaining_seconds.likely)} left${range && ` (${range})`}. The actual time left was ${duration(total - estimate.elapsed_seconds)}.`;
}

export function Replay({ run, estimates }: { run: Run; estimates: Schemas["Estimate"][] }): ReactNode {
  const total = Math.max(run.seconds ?? 0, 0.0001);
  const secondsInUrl = route.useSearch().at;
  const navigate = route.useNavigate();
  const [step, setStep] = useState(Math.round(Math.min((secondsInUrl ?? total) / total, 1) * STEPS));
  const [playing, setPlaying] = useState(false);
  const at = step === STEPS ? total : (step / STEPS) * total;
  const saveInUrl = useDebouncedCallback(() => {
    const rounded = step < STEPS ? Number(at.toPrecision(4)) : undefined;
    void navigate({ search: (rest) => ({ ...rest, at: rounded }), replace: true, resetScroll: false });
  }, 300);
  const move = (next: number): void => {
    setStep(next);
    saveInUrl();
  };
  useEffect(() => {
    if (!playing) return;
    const timer = window.setTimeout(() => (step < STEPS ? move(step + 1) : setPlaying(false)), STEP_MS);
    return () => window.clearTimeout(timer);
  });
  const Icon = playing ? IconPlayerPause : IconPlayerPlay;
  return (
    <Stack gap="xs">
      <RunLanes run={run} history replayAt={at} />
      <Group gap="sm" wrap="nowrap">
        <ActionIcon
          variant="default"
          size={30}
          aria-label={playing ? "Pause" : "Play"}
          onClick={() => {
            if (step === STEPS) move(0);
            setPlaying(!playing);
          }}
        >
          <Icon size={15} />
        </ActionIcon>
        <Slider
          flex={1}
          size="sm"
          max={STEPS}
          label={null}
          thumbLabel="Moment of the run"
          thumbValueText={duration(at)}
          value={step}
          onChange={(next) => {
            setPlaying(false);
            move(next);
          }}
        />
        <Text size="sm" fw={600} w={84} ta="right">
          {duration(at)}
        </Text>
      </Group>
      <Text size="xs" c="dimmed" mih={{ base: "2lh", sm: "1lh" }}>
        <EstimateAt estimates={estimates} at={at} total={total} />
      </Text>
    </Stack>
  );
}
