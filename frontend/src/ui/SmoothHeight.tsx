import { useElementSize, useReducedMotion } from "@mantine/hooks";
import type { ReactNode } from "react";

/** Animates changes in its content's height, so that the page below does not jump. */
export function SmoothHeight({ children }: { children: ReactNode }): ReactNode {
  const { ref, height } = useElementSize();
  const transition = useReducedMotion() ? undefined : "height 300ms ease";
  return (
    <div style={{ height: height || undefined, overflow: "clip", transition }}>
      <div ref={ref}>{children}</div>
    </div>
  );
}
