import type { ReactNode } from "react";
import classes from "./Tag.module.css";

export type Tone = "plain" | "active" | "good" | "caution" | "trouble";

export function Tag({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className={classes.tag} data-tone={tone}>
      {children}
    </span>
  );
}
