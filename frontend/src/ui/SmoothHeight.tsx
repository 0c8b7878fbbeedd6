import { useElementSize, useReducedMotion } from "@mantine/hooks";
import type { ReactNode } from "react";

/** Follows its content's height gradually, so that what lies below slides and does not jump. */
export function SmoothHeight({ children }: { children: ReactNode }): ReactNode {
  const { ref, height } = useElementSize();
  const transition = useReducedMotion() ? undefined : "height 300ms ease";
  return (
    <div style={{ height: height || undefined, overflow: "clip", transition }}>
      <div ref={ref}>{children}</div>
    </div>
  );
}
