import { Anchor, type AnchorProps } from "@mantine/core";
import type { ReactNode } from "react";
import { BASE } from "@/lib/address";

/** `place` is a page of docs/ without ".md", and perhaps a heading: "jobs#locks". */
export const manualAddress = (place: string): string => `${BASE}/manual/${place}`;

/** Opens the manual in a new tab, so that the screen and any open dialog stay as they are. */
export function ManualLink({ to, ...props }: AnchorProps & { to: string; children: ReactNode }): ReactNode {
  return <Anchor href={manualAddress(to)} target="_blank" {...props} />;
}
