import { IconAlertCircle, IconAlertTriangle, IconInfoCircle } from "@tabler/icons-react";
import type { ReactNode } from "react";
import classes from "./Notice.module.css";

const ICONS = { info: IconInfoCircle, warning: IconAlertTriangle, error: IconAlertCircle };

interface Props {
  tone: keyof typeof ICONS;
  detail: ReactNode;
  hint?: ReactNode;
  children?: ReactNode;
}

/** A fact, then what to do about it. */
export function Notice({ tone, detail, hint, children }: Props): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className={classes.notice} data-tone={tone} role={tone === "error" ? "alert" : "status"}>
      <Icon size={17} />
      <div>
        <p>
          <strong>{detail}</strong> {hint}
        </p>
        {children}
      </div>
    </div>
  );
}
