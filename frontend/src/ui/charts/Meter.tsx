import type { CSSProperties, ReactNode } from "react";
import classes from "./Meter.module.css";

interface Props {
  /** The fraction that is filled, from 0 to 1. Null draws stripes, for work whose progress is unknown. */
  fraction: number | null;
  color?: string;
  height?: number;
}

/** The bar is hidden from screen readers, because it always stands beside a figure that says the same. */
export function Meter({ fraction, color = "var(--mantine-primary-color-filled)", height = 6 }: Props): ReactNode {
  return (
    <div className={classes.meter} style={{ "--color": color, height } as CSSProperties} aria-hidden="true">
      <div data-unknown={fraction === null || undefined} style={{ width: `${Math.min(fraction ?? 1, 1) * 100}%` }} />
    </div>
  );
}
