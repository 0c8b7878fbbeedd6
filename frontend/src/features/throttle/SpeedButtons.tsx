import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Run } from "@/api/client";
import { useHasRole } from "@/api/session";
import { SpeedAlternatives } from "./SpeedAlternatives";
import { SpeedDialog } from "./SpeedDialog";

export function SpeedButtons({ run }: { run: Run }): ReactNode {
  const [direction, setDirection] = useState<"faster" | "slower" | null>(null);
  if (!useHasRole("operator") || run.kind !== "vacuum" || run.ended_at !== null) return null;
  const close = (): void => setDirection(null);
  const { cost } = run;
  return (
    <>
      <Button.Group>
        <Button variant="default" size="xs" disabled={cost?.delay_ms === 0} onClick={() => setDirection("faster")}>
          Speed up
        </Button>
        <Button variant="default" size="xs" onClick={() => setDirection("slower")}>
          Slow down
        </Button>
      </Button.Group>
      {direction &&
        (cost ? (
          <SpeedDialog run={run} cost={cost} faster={direction === "faster"} onClose={close} />
        ) : (
          <SpeedAlternatives run={run} onClose={close} />
        ))}
    </>
  );
}
