import type { CSSProperties, ReactNode } from "react";
import classes from "./Meter.module.css";

interface Props {
  /** From 0 to 1. Null draws stripes: under way, by an unknown amount. */
  share: number | null;
  color?: string;
  height?: number;
}

/** A bar beside a figure that says the same in words, so it is hidden from screen readers. */
export function Meter({ share, color = "var(--mantine-primary-color-filled)", height = 6 }: Props): ReactNode {
  return (
    <div className={classes.meter} style={{ "--color": color, height } as CSSProperties} aria-hidden="true">
      <div data-unknown={share === null || undefined} style={{ width: `${Math.min(share ?? 1, 1) * 100}%` }} />
    </div>
  );
}
