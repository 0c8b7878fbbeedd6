import { Radio, SimpleGrid, Stack, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, type Run, reread, type Schemas } from "@/api/client";
import { Failure, Loaded } from "@/features/Loaded";
import { tableOf } from "@/features/runs/facts";
import { useServer } from "@/features/servers/useServer";
import { percent } from "@/lib/format";
import { CodeBlock } from "@/ui/CodeBlock";
import { confirmDone } from "@/ui/confirmDone";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { NumberField } from "@/ui/NumberField";
import { Ways } from "./SpeedAlternatives";
import { describeSpeed, MAX_DELAY_MS, MAX_LIMIT, presetsOf } from "./speeds";

const SETTINGS = "Back to its settings";
const OTHER = "Other values";

interface Props {
  run: Run;
  cost: Schemas["Cost"];
  faster: boolean;
  onClose: () => void;
}

function Effect({ run, delayMs }: { run: Run; delayMs: number | null }): ReactNode {
  return (
    <Text size="sm" c="dimmed">
      Applies at once to this vacuum and its workers, until it ends. It takes no lock.{" "}
      {delayMs === 0
        ? "With no throttle, it reads and writes WAL as fast as the server can, which queries and standbys may feel."
        : run.started_by !== "manual" && "Other autovacuums keep their own share of the budget."}
    </Text>
  );
}

export function SpeedDialog({ run, cost, faster, onClose }: Props): ReactNode {
  const server = useServer();
  // The choices must not move under the pointer when autovacuum rebalances.
  const [presets] = useState(() => presetsOf(cost, faster));
  const [choice, setChoice] = useState(presets[0]?.label ?? OTHER);
  const [typed, setTyped] = useState<{ delay_ms?: number; limit?: number }>({
    delay_ms: cost.delay_ms,
    limit: cost.limit,
  });
  const chosen = choice === OTHER ? typed : presets.find(({ label }) => label === choice);
  const unreadable = Number.isNaN(chosen?.delay_ms) || Number.isNaN(chosen?.limit);
  const request = {
    params: { path: { server_id: server.id, run_id: run.id } },
    body: { delay_ms: chosen?.delay_ms ?? null, limit: chosen?.limit ?? null },
  };
  const preview = api.useQuery("post", "/api/v1/servers/{server_id}/vacuums/{run_id}/cost/preview", request, {
    placeholderData: keepPreviousData,
    gcTime: 0,
    enabled: !unreadable,
  });
  const apply = api.useMutation("put", "/api/v1/servers/{server_id}/vacuums/{run_id}/cost", {
    onSuccess: () => {
      confirmDone(`The speed of ${tableOf(run)} was changed.`);
      void reread("/changes");
      onClose();
    },
  });
  const possible = !preview.data?.obstacle;
  const submit = {
    label: "Apply",
    busy: apply.isPending,
    disabled: unreadable || !preview.data?.sql || preview.isPlaceholderData || server.read_only !== null,
    onSubmit: () => apply.mutate(request),
  };
  const asleep = run.sleep && cost.delay_ms > 0 ? run.sleep.share : null;
  return (
    <Dialog
      title={`${faster ? "Speed up" : "Slow down"} ${tableOf(run)}`}
      size={560}
      onClose={onClose}
      submit={possible ? submit : undefined}
    >
      <Loaded query={preview}>
        {(plan) =>
          plan.sql === null ? (
            <Ways run={run} plan={plan} />
          ) : (
            <>
              <Text size="sm">
                It now has {describeSpeed(cost)}
                {asleep !== null && `, and is asleep ${percent(asleep)} of the time`}.
              </Text>
              {faster && asleep !== null && asleep < 0.2 && (
                <Notice tone="info" detail="The throttle is not what holds it back." hint="Expect little gain." />
              )}
              <Radio.Group value={choice} onChange={setChoice} aria-label="New speed">
                <Stack gap="xs">
                  {presets.map((preset) => (
                    <Radio
                      key={preset.label}
                      value={preset.label}
                      label={
                        <>
                          {preset.label}{" "}
                          <Text span inherit c="dimmed">
                            {preset.delay_ms > 0 && `(${describeSpeed(preset)})`}
                          </Text>
                        </>
                      }
                    />
                  ))}
                  {cost.source === "override" && <Radio value={SETTINGS} label={SETTINGS} />}
                  <Radio value={OTHER} label={OTHER} />
                </Stack>
              </Radio.Group>
              {choice === OTHER && (
                <SimpleGrid cols={2}>
                  <NumberField
                    label="Cost delay (ms)"
                    placeholder="from its settings"
                    min={0}
                    max={MAX_DELAY_MS}
                    decimal
                    initial={typed.delay_ms}
                    onChange={(delay_ms) => setTyped({ ...typed, delay_ms })}
                  />
                  <NumberField
                    label="Cost limit"
                    placeholder="from its settings"
                    min={1}
                    max={MAX_LIMIT}
                    initial={typed.limit}
                    onChange={(limit) => setTyped({ ...typed, limit })}
                  />
                </SimpleGrid>
              )}
              {plan.caution && <Notice tone="warning" {...plan.caution} />}
              <CodeBlock label="SQL to run" text={plan.sql} />
              <Effect run={run} delayMs={request.body.delay_ms} />
              {server.read_only && (
                <Notice
                  tone="info"
                  detail={server.read_only.detail}
                  hint={`You can run the SQL yourself, in database ${plan.database}.`}
                />
              )}
            </>
          )
        }
      </Loaded>
      <Failure error={apply.error} />
    </Dialog>
  );
}
