import { Radio, SimpleGrid, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { http, type Run, reread, unwrap } from "@/api/client";
import { PreviewDialog } from "@/features/preview/PreviewDialog";
import { tableOf } from "@/features/runs/facts";
import { useServerId } from "@/features/servers/useServer";
import { factor, percent } from "@/lib/format";
import { confirmDone } from "@/ui/confirmDone";
import { NumberField } from "@/ui/forms/NumberField";
import { SpeedAlternatives } from "./SpeedAlternatives";
import { describeSpeed, MAX_DELAY_MS, MAX_LIMIT, presetsOf, type Speed } from "./speeds";

const PATH = "/api/v1/servers/{server_id}/vacuums/{run_id}/cost";
const FOLLOW_SETTINGS = "Follow the settings again";
const OTHER_VALUES = "Other values";
/** A speed that changes by less than this factor counts as the same. */
const MIN_NOTABLE_FACTOR = 1.1;

function CurrentSpeed({ run: { cost, sleep } }: { run: Run }): ReactNode {
  if (!cost) return null;
  return (
    <Text size="sm">
      This vacuum runs with {describeSpeed(cost)}.
      {sleep && cost.delay_ms > 0 && ` It sleeps ${percent(sleep.share)} of the time.`}
    </Text>
  );
}

function describeSpeedup(speedup: number): string {
  if (speedup >= MIN_NOTABLE_FACTOR) return `It should go about ${factor(speedup)} times as fast.`;
  if (speedup <= 1 / MIN_NOTABLE_FACTOR) return `The rest should take about ${factor(1 / speedup)} times as long.`;
  return "Its speed should hardly change.";
}

function sideEffectOf(run: Run, delayMs: number | null): string {
  if (delayMs === 0) return "With no delay, its reads and its WAL may slow down queries and standbys.";
  return run.started_by === "manual" ? "" : "Other autovacuum workers keep their own cost limits.";
}

export function SpeedDialog({ run, faster, onClose }: { run: Run; faster: boolean; onClose: () => void }): ReactNode {
  const params = { path: { server_id: useServerId(), run_id: run.id } };
  // The presets are fixed when the dialog opens, since autovacuum rebalances its workers' limits at any time.
  const [presets] = useState(() => (run.cost ? presetsOf(run.cost, faster) : []));
  const [choice, setChoice] = useState(presets[0]?.label ?? OTHER_VALUES);
  const [typed, setTyped] = useState<Partial<Speed>>(run.cost ?? {});
  const chosen = choice === OTHER_VALUES ? typed : presets.find(({ label }) => label === choice);
  const speed = { delay_ms: chosen?.delay_ms ?? null, limit: chosen?.limit ?? null };
  const form = (
    <>
      <CurrentSpeed run={run} />
      <Radio.Group value={choice} onChange={setChoice} aria-label="New speed">
        <Stack gap="xs">
          {presets.map((preset) => (
            <Radio
              key={preset.label}
              value={preset.label}
              label={preset.delay_ms > 0 ? `${preset.label} (${describeSpeed(preset)})` : preset.label}
            />
          ))}
          {run.cost?.source === "override" && <Radio value={FOLLOW_SETTINGS} label={FOLLOW_SETTINGS} />}
          <Radio value={OTHER_VALUES} label={OTHER_VALUES} />
        </Stack>
      </Radio.Group>
      {choice === OTHER_VALUES && (
        <SimpleGrid cols={2}>
          <NumberField
            name="delay_ms"
            label="vacuum_cost_delay"
            placeholder="follow the settings"
            unit="ms"
            min={0}
            max={MAX_DELAY_MS}
            decimal
            initial={typed.delay_ms}
            onChange={(delay_ms) => setTyped({ ...typed, delay_ms })}
          />
          <NumberField
            name="limit"
            label="vacuum_cost_limit"
            placeholder="follow the settings"
            min={1}
            max={MAX_LIMIT}
            initial={typed.limit}
            onChange={(limit) => setTyped({ ...typed, limit })}
          />
        </SimpleGrid>
      )}
    </>
  );
  return (
    <PreviewDialog
      title={`${faster ? "Speed up" : "Slow down"} the vacuum of ${tableOf(run)}`}
      label="Apply"
      size={600}
      onClose={onClose}
      request={speed}
      loadPreview={(body) => unwrap(http.POST(`${PATH}/preview`, { params, body }))}
      describe={(plan) => ({
        summary: plan.sql ? (
          <>
            {form}
            {typeof plan.speedup === "number" && (
              <Text size="sm" fw={600}>
                {describeSpeedup(plan.speedup)}
              </Text>
            )}
          </>
        ) : (
          <SpeedAlternatives run={run} alternatives={plan.alternatives} />
        ),
        locking:
          `The SQL runs in database ${plan.database} and takes no lock. It applies at once to this vacuum and its ` +
          `parallel workers, until the vacuum ends. ${sideEffectOf(run, speed.delay_ms)}`,
        warning: plan.caution,
      })}
      apply={async (body) => {
        await unwrap(http.PUT(PATH, { params, body }));
        const description = describeSpeed(body);
        const outcome = description ? `now runs with ${description}` : "follows its cost settings again";
        confirmDone(`The vacuum of ${tableOf(run)} ${outcome}.`);
        void reread("/changes");
        onClose();
      }}
    />
  );
}
