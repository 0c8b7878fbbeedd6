import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Run } from "@/api/client";
import { RoleButton } from "@/features/RoleButton";
import { SpeedDialog } from "./SpeedDialog";

export function SpeedButtons({ run }: { run: Run }): ReactNode {
  const [direction, setDirection] = useState<"faster" | "slower" | null>(null);
  if (run.kind !== "vacuum" || run.ended_at !== null) return null;
  return (
    <>
      <Button.Group>
        <RoleButton
          variant="default"
          size="xs"
          whyDisabled={run.cost?.delay_ms === 0 && "This vacuum already runs with no cost-based delay."}
          onClick={() => setDirection("faster")}
        >
          Speed up
        </RoleButton>
        <RoleButton variant="default" size="xs" onClick={() => setDirection("slower")}>
          Slow down
        </RoleButton>
      </Button.Group>
      {direction && <SpeedDialog run={run} faster={direction === "faster"} onClose={() => setDirection(null)} />}
    </>
  );
}
