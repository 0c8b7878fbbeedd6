import type { ErrorComponentProps } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { Notice } from "@/ui/Notice";
import { Empty } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";

export function NotFound({ what = "page" }: { what?: string; data?: unknown }): ReactNode {
  return (
    <Empty title={`There is no such ${what}`}>
      <TextLink to="/">Go to the fleet</TextLink>
    </Empty>
  );
}

export function Crashed({ error }: ErrorComponentProps): ReactNode {
  return <Notice tone="error" detail={`This screen failed: ${String(error)}`} hint="Reload the page." />;
}
