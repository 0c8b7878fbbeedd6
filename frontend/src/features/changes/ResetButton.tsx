import { Button } from "@mantine/core";
import type { ReactNode } from "react";

export function ResetButton({ name, onClick }: { name: string; onClick: () => void }): ReactNode {
  return (
    <Button
      size="compact-xs"
      h={30}
      variant="subtle"
      c="var(--mantine-color-anchor)"
      aria-label={`Reset ${name}`}
      onClick={onClick}
    >
      Reset
    </Button>
  );
}
