import { IconAlertCircle, IconAlertTriangle, IconInfoCircle } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { type FieldError, problemOf } from "@/lib/problem";
import classes from "./Notice.module.css";

const ICONS = { info: IconInfoCircle, warning: IconAlertTriangle, error: IconAlertCircle };

interface Props {
  tone: keyof typeof ICONS;
  detail: ReactNode;
  hint?: ReactNode;
  children?: ReactNode;
}

/** A notice states a fact (`detail`), then what to do about it (`hint`). */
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

interface ErrorProps {
  error: unknown;
  /** The errors that no field shows. By default, all of them. */
  fieldErrors?: FieldError[];
  /** Scrolls the notice into view when it appears, as at the end of a long dialog. */
  scrollTo?: boolean;
  children?: ReactNode;
}

const scrollIntoView = (element: HTMLElement | null): void => element?.scrollIntoView({ block: "nearest" });

/**
 * Shows a failed request. Where the API blames fields, its detail and hint are worded for scripts and are left out.
 * In a dialog, pass the error to the Dialog instead, which also marks the fields.
 */
export function ErrorNotice({ error, fieldErrors, scrollTo, children }: ErrorProps): ReactNode {
  const { detail, hint, errors = [] } = problemOf(error);
  const messages = (fieldErrors ?? errors).map(({ message }) => message).join(" ");
  if (!error || (errors.length > 0 && !messages)) return null;
  return (
    <div ref={scrollTo ? scrollIntoView : undefined} style={{ scrollMarginBottom: 100 }}>
      <Notice tone="error" detail={messages || detail} hint={!messages && hint}>
        {children}
      </Notice>
    </div>
  );
}
