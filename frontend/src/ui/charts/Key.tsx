import type { CSSProperties, ReactNode } from "react";
import classes from "./Key.module.css";

/** An entry of a legend. */
export function Key({ color, look, children }: { color: string; look?: string; children: ReactNode }): ReactNode {
  return (
    <span className={classes.key} data-look={look} style={{ "--color": color } as CSSProperties}>
      {children}
    </span>
  );
}
